"""Reading a CSV file against pandas.read_csv."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from .measure import heading, row

RUST = Path(__file__).parent.parent / "target/release/examples/time_step"
PANDAS = """
import pandas, time
from benchmarks.measure import peak
before, start = peak(), time.perf_counter()
table = pandas.read_csv({path!r}, **{options!r})
print(time.perf_counter() - start, peak() - before)
"""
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
            peer = [sys.executable, "-c", PANDAS.format(path=str(path), options=european)]
            # Each in a fresh process, in turns.
            runs = [
                [
                    subprocess.check_output(call).split()
                    for call in ([str(RUST), "read", str(path), "c0"], peer)
                ]
                for _ in range(7 if millions == 1 else 3)
            ]
            (ours, our_peak), (theirs, their_peak) = np.array(runs, dtype=float).min(0)
            memory, size = f"{our_peak:.0f} / {their_peak:.0f}", f"{path.stat().st_size / 1e6:.0f}"
            row(millions, cells, size, f"{ours:.2f}", f"{theirs / ours:.1f}", memory)


def write(path: Path, millions: int, has_text: bool, options: dict[str, Any]) -> None:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for part in range(millions):
            table = pl.DataFrame({f"c{j}": rng.normal(size=10**6) for j in range(COLUMNS)})
            for j in range(1, 5 if has_text else 1):
                labels = rng.choice(["Köln", "Lyon", "São Paulo", "York, North"], len(table))
                table = table.with_columns(pl.Series(f"c{j}", labels))
            table.write_csv(file, include_header=part == 0, **options)
