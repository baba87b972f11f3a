"""A pytest plugin that points SciPy's own tests of RBFInterpolator at ours."""

import radonfit


def pytest_collection_modifyitems(items):
    for item in items:
        item.module.RBFInterpolator = radonfit.RBFInterpolator
