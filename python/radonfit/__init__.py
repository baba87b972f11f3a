"""Fit splines and sparse networks to data, with no tuning.

:class:`RadonRegressor` and :class:`RadonClassifier` are scikit-learn estimators, :func:`load` reads
a model file, and :class:`RBFInterpolator` replaces SciPy's class. The modules ``radonfit.plot``,
``radonfit.radon`` and ``radonfit.dask`` hold pictures, the Radon domain and fits on a cluster.

In shapes, ``n_columns`` counts the columns of X, and ``n_features`` the entries of ``features_``,
where each category has its own. An axis in brackets, as in (n_samples, [n_targets]), is there only
if y was 2-D or, for a classifier, if there are more than two classes.
"""

from __future__ import annotations

from ._native import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._classifier import RadonClassifier
    from ._files import load
    from ._interpolator import RBFInterpolator
    from ._polynomial import Polynomial
    from ._regressor import RadonRegressor

__all__ = [
    "Polynomial",
    "RBFInterpolator",
    "RadonClassifier",
    "RadonRegressor",
    "__version__",
    "load",
]

# Imported on first use, so that the command loads neither NumPy nor scikit-learn.
_MODULES = {
    "Polynomial": "._polynomial",
    "RadonRegressor": "._regressor",
    "RadonClassifier": "._classifier",
    "RBFInterpolator": "._interpolator",
    "load": "._files",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in ("dask", "plot", "radon"):
            return import_module(f".{name}", __name__)
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
