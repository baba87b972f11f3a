"""Commands on a small file, from their start to their end."""

from __future__ import annotations

import contextlib
import statistics
import sysconfig
import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from .measure import heading, row
from .sweep.case import PROGRAMS, draw, execute, frame

INSTALLS = {"cargo": PROGRAMS / "radonfit", "pip": Path(sysconfig.get_path("scripts")) / "radonfit"}
COMMANDS = [
    "--version",
    "fit table.csv --target y -o model.radon",
    "fit semicolons.csv --target y",
    "fit table.csv --target y --p 1",
    "predict model.radon table.csv --interval 0.9",
    "inspect model.radon",
    "grid model.radon --size 100 -o grid.asc",
    "export model.radon",
    "plot model.radon table.csv -o plot.svg",
    "plot model.radon table.csv -o plot.png",
]


def run() -> None:
    heading("Commands on 50 rows of 3 columns", "command", *(f"{name}, ms" for name in INSTALLS))
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        table = frame(*draw(50, 2))
        table.write_csv("table.csv")
        table.write_csv("semicolons.csv", separator=";", decimal_comma=True)
        for command in COMMANDS:
            calls = (partial(execute, program, *command.split()) for program in INSTALLS.values())
            times = (statistics.median(timeit.repeat(call, number=1, repeat=21)) for call in calls)
            row(f"`{command}`", *(f"{1e3 * seconds:.0f}" for seconds in times))
