"""Measure the features whose names match the pattern given, and print a line of JSON for each."""

import contextlib
import json
import re
import sys
import time
import warnings
from tempfile import TemporaryDirectory

import numpy as np

from ..measure import SETTLE_SECONDS
from . import files, fits, uses
from .case import least, measure


def machine() -> tuple[float, float]:
    """Flops a second in a matrix product on all cores, and bytes a second in a copy on one."""
    matrix, source = np.ones((2000, 2000)), np.ones(1 << 24)
    copy = source.copy()
    product, copying = least(lambda: matrix @ matrix)[0], least(lambda: np.copyto(copy, source))[0]
    return 2 * len(matrix) ** 3 / product, 2 * source.nbytes / copying


def main(pattern: str = "") -> None:
    warnings.simplefilter("ignore")  # The peers' budgets of steps run out.
    rate, bandwidth = machine()
    print(json.dumps({"flops": rate, "bandwidth": bandwidth}))
    for feature in [*fits.features(), *uses.features(), *files.features()]:
        if not re.search(pattern, feature.name):
            continue
        runs = []
        for size in filter(None, feature.sizes):
            with TemporaryDirectory() as folder, contextlib.chdir(folder):
                case = feature.case(size)
                time.sleep(SETTLE_SECONDS)
                limit = max(case.flops / rate, case.traffic / bandwidth)
                runs.append({"size": size, "limit": limit, **measure(case)})
        line = {"name": feature.name, "against": feature.against, "runs": runs}
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
