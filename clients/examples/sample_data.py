"""Usage: sample_data.py FOLDER. Writes the three generated files that the README's jobs read."""
import pathlib
import sys

import numpy as np
from numpy.typing import NDArray


def write_csv(path: pathlib.Path, header: str, start: str, rows: NDArray[np.float64]) -> None:
    times = np.datetime64(start) + np.arange(len(rows))
    np.savetxt(path, np.c_[times.astype(str), rows.round(4)], "%s", ",", header=header, comments="")


def write_pump(path: pathlib.Path, rng: np.random.Generator) -> None:
    """Four sensors follow one speed. For an hour the pressure is high, but within its range."""
    speed = rng.normal(size=(1440, 1))
    rows = [230, 3, 60, 12] + rng.normal(speed, 0.05, (len(speed), 4)) * [5, 0.2, 2, 1]
    rows[840:900, 1] += 0.1
    write_csv(path, "time,voltage,pressure,heat,flow", "2024-05-01T00:00", rows)


def write_load(path: pathlib.Path, rng: np.random.Generator) -> None:
    """Two models err in opposite directions, and a third is noisy."""
    load = 100 + 20 * np.sin(np.arange(365) / 9)
    models = rng.normal(load[:, None] + [2, -4, 3], [1, 1, 6])
    write_csv(path, "day,load,linear,trees,vendor", "2023-01-01", np.c_[load, models])


def write_embeddings(path: pathlib.Path, rng: np.random.Generator) -> None:
    """Twenty topics of falling weight, and noise."""
    topics = rng.normal(size=(20, 384)) / np.arange(1, 21)[:, None]
    rows = rng.normal(size=(20000, 20)) @ topics + rng.normal(0, 0.1, (20000, 384))
    np.save(path, rows.astype(np.float32))


if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[1])
    write_pump(folder / "pump.csv", np.random.default_rng(0))
    write_load(folder / "load.csv", np.random.default_rng(0))
    write_embeddings(folder / "embeddings.npy", np.random.default_rng(0))
