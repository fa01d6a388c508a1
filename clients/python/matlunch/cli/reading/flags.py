"""The flags that say how a file is read."""
from __future__ import annotations

import argparse
import io

from ..command import names, span


def lines(text: str) -> list[range]:
    spans = [span(f"{name}{10 ** 14}" if name.endswith("-") else name) for name in names(text)]
    if not all(spans):
        raise argparse.ArgumentTypeError("give line numbers, such as 1-3,7,15-")
    return [each for each in spans if each]


def delimiter(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError("give one character, or tab or space")
    return text


def encoding(text: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text} is not a known text encoding") from None
    return text


def add_file_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, .xlsx, JSON Lines or .npy, gzipped or "
                        "not, with one trial a row; - for standard input")

    add = parser.add_argument_group(
        "the file", "COL is a column's name, its place like '#3', or a range: '#3-8'.").add_argument
    add("--columns", type=names, action="extend", default=[], metavar="COL,...",
        help="use only these")
    add("--ignore", type=names, action="extend", default=[], metavar="COL,...",
        help="leave these out, but copy them to --output")
    add("--target", metavar="COL", help="the label y, for blend, eg and winnow")
    add("--skip-incomplete", action="store_true", help="leave out rows with a missing value")
    add("--missing", type=names, action="extend", default=[], metavar="CODE,...",
        help="what else stands for a missing value, as in --missing=-9999,ERR; none: -9999 is data")
    add("--drop-lines", type=lines, action="extend", default=[], metavar="N,...",
        help="leave out these lines, such as 1-3,7,15-")
    add("--reverse", action=argparse.BooleanOptionalAction,
        help="take the last row first, for a file that begins with its newest")
    add("--header", action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns, where that is unclear")
    add("--delimiter", type=delimiter, metavar="CHAR", help="default: tab, ; , | or spaces")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, where that is unclear")
    add("--encoding", type=encoding, default="utf-8-sig", metavar="NAME", help="default: UTF-8")
    add("--format", choices=("csv", "xlsx", "jsonl", "npy"), help="default: told by the contents")
    add("--sheet", metavar="NAME", help="of a workbook; default: the first with numbers")
