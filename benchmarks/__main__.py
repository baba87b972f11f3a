"""Run the suites named on the command line, or all of them, and print Markdown tables."""

import argparse
import os
import platform
from importlib.metadata import version

from . import (
    accuracy,
    centers,
    classes,
    commands,
    direct,
    interpolator,
    large,
    network,
    operators,
    reading,
    sparse,
    sweep,
    tomography,
)

SUITES = {
    "sweep": sweep.run,
    "commands": commands.run,
    "direct": direct.run,
    "large": large.run,
    "network": network.run,
    "sparse": sparse.run,
    "operators": operators.run,
    "accuracy": accuracy.run,
    "classes": classes.run,
    "interpolator": interpolator.run,
    "centers": centers.run,
    "reading": reading.run,
    "tomography": tomography.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of: {', '.join(SUITES)}")
    names = parser.parse_args().suites or list(SUITES)
    if unknown := set(names) - set(SUITES):
        parser.error(f"unknown suites {sorted(unknown)}; choose from {list(SUITES)}")
    packages = (
        f"{name} {version(name)}" for name in ["radonfit", "numpy", "scipy", "scikit-learn"]
    )
    print(f"{platform.machine()}, {os.cpu_count()} cores, {', '.join(packages)}")
    for name in names:
        SUITES[name]()


if __name__ == "__main__":
    main()
