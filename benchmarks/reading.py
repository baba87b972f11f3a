"""Reading a CSV file against pandas.read_csv."""

from __future__ import annotations

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from .measure import heading, peak_megabytes, race, row

RUST = Path(__file__).parent.parent / "target/release/examples/read_and_time"
COLUMNS = 20
CASES: list[tuple[int, str, dict[str, Any]]] = [
    (1, "17 digits", {}),
    (1, "4 decimals", {"float_precision": 4}),
    (1, "decimal commas", {"float_precision": 4, "separator": ";", "decimal_comma": True}),
    (1, "4 columns of text", {"float_precision": 4, "quote_style": "non_numeric"}),
    (10, "4 decimals", {"float_precision": 4}),
]


def run() -> None:
    columns = ["million rows", "cells", "file, MB", "s", "times faster", "MB, ours / pandas's"]
    heading(f"Reading {COLUMNS} columns of CSV", *columns)
    for millions, cells, options in CASES:
        with TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            write(path, millions, "text" in cells, options)
            european = {"sep": ";", "decimal": ","} if "commas" in cells else {}
            pandas = partial(pd.read_csv, path, **european)
            repeats = 3 if millions == 1 else 1
            ((theirs, _),) = race(partial(discard, pandas), repeats=repeats)
            runs = [subprocess.check_output([RUST, path, "c0"]).split() for _ in range(repeats)]
            ours, peak = np.array(runs, dtype=float).min(0)
            memory = f"{peak:.0f} / {peak_megabytes(pandas):.0f}"
            size = f"{path.stat().st_size / 1e6:.0f}"
            row(millions, cells, size, f"{ours:.2f}", f"{theirs / ours:.1f}", memory)


def discard(read: partial[object]) -> None:
    read()


def write(path: Path, millions: int, has_text: bool, options: dict[str, Any]) -> None:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for part in range(millions):
            table = pl.DataFrame({f"c{j}": rng.normal(size=10**6) for j in range(COLUMNS)})
            for j in range(1, 5 if has_text else 1):
                labels = rng.choice(["Köln", "Lyon", "São Paulo", "York, North"], len(table))
                table = table.with_columns(pl.Series(f"c{j}", labels))
            table.write_csv(file, include_header=part == 0, **options)
