"""Files in and out, for the tests of matlunch stream."""
import csv
import re

KT = ("--learner", "kt", "--session", "s")
PCA = ("--learner", "pca", "--session", "s")


def as_csv(rows, header="a,b,c,d\n"):
    return header + "".join(",".join(map(repr, row)).replace("nan", "") + "\n"
                            for row in rows.tolist())


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return [float(row[name]) for row in rows]


def summary(text):
    return dict(re.split(r"  +", line, maxsplit=1) for line in text.splitlines() if "  " in line)
