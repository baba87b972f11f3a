"""Every feature at three sizes, against its peer or the machine's limit, worst gaps first."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..measure import heading, row
from . import narrow

Run = dict[str, float]


def run() -> None:
    sweeps = {"widest": collect(None)}
    if narrow.has_avx512():
        with TemporaryDirectory() as folder:
            sweeps["AVX2"] = collect(narrow.environment(Path(folder)))
    show(sweeps)


def collect(environment: dict[str, str] | None) -> list[dict[str, Any]]:
    output = subprocess.check_output([sys.executable, "-m", __name__], env=environment)
    return list(map(json.loads, output.splitlines()))


def show(sweeps: dict[str, list[dict[str, Any]]]) -> None:
    for name, (machine, *_) in sweeps.items():
        print(
            f"{name}: {machine['flops'] / 1e9:.0f} Gflop/s, {machine['bandwidth'] / 1e9:.0f} GB/s"
        )
    features = list(zip(*(sweep[1:] for sweep in sweeps.values()), strict=True))
    interfaces = "ms at the usual size: Rust, Python, command"

    ratios = [f"times faster, {name}" for name in sweeps]
    heading("Against peers", "feature", "peer", "sizes", *ratios, "error ÷ its", interfaces)
    compared = [(own, [list(map(lead, one["runs"])) for one in own]) for own in features]
    compared = [pair for pair in compared if pair[0][0]["against"]]
    for (first, *_), leads in sorted(compared, key=lambda pair: min(map(min, pair[1]))):
        last = first["runs"][-1]
        error = f"{last['python error'] / last['peer error']:.2f}" if "peer error" in last else ""
        row(first["name"], first["against"], sizes(first), *map(listed, leads), error, ways(first))

    ratios = [f"times the limit, {name}" for name in sweeps]
    heading("Against the limit", "feature", "sizes", "tiny, µs", *ratios, interfaces)
    alone = [own for own in features if not own[0]["against"]]
    gaps = [[[ours(run) / run["limit"] for run in one["runs"][1:]] for one in own] for own in alone]
    for (first, *_), own in sorted(
        zip(alone, gaps, strict=True), key=lambda x: -max(map(max, x[1]))
    ):
        tiny = f"{1e6 * ours(first['runs'][0]):.0f}"
        row(first["name"], sizes(first), tiny, *map(listed, own), ways(first))


def ours(run: Run) -> float:
    """The time through Python, which the peers use, if the feature is there."""
    return next(run[way] for way in ("python", "rust", "command") if way in run)


def lead(run: Run) -> float:
    return run.get("peer", 0.0) / ours(run)


def rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):g}"


def listed(values: list[float]) -> str:
    return ", ".join(map(rounded, values))


def sizes(feature: dict[str, Any]) -> str:
    return ", ".join(str(run["size"]) for run in feature["runs"])


def ways(feature: dict[str, Any]) -> str:
    usual = feature["runs"][len(feature["runs"]) // 2]
    times = (usual.get(way) for way in ("rust", "python", "command"))
    return ", ".join("–" if seconds is None else rounded(1e3 * seconds) for seconds in times)
