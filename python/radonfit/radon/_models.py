"""L_R f of a fitted model, in the coordinates in which its problem was posed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from ._arrays import Array, listed

if TYPE_CHECKING:
    from .._estimator import RadonEstimator


@dataclass(frozen=True)
class Density:
    """L_R f on a sample of directions and offsets, as :func:`density` returns it.

    Attributes
    ----------
    directions : ndarray of shape (n_directions, n_features)
        Unit vectors, each of which stands for its opposite too.
    weights : ndarray of shape (n_directions,)
        Each direction's share of the sphere.
    offsets, values : ndarray of shape (n_directions, n_offsets)
        The offsets along each direction, and the density there.
    widths : ndarray of shape (n_offsets,)
        The length of the line that each of a direction's offsets stands for.
    norm : float
        The p-norm on this sample.
    """

    directions: Array
    weights: Array
    offsets: Array
    widths: Array
    values: Array
    norm: float


@dataclass(frozen=True)
class Spikes:
    """A point mass for each of K neurons, as :func:`spikes` returns them.

    Attributes
    ----------
    directions : ndarray of shape (K, n_features)
        Unit vectors.
    offsets, masses : ndarray of shape (K,)
        The sizes of the masses add up to the seminorm.
    """

    directions: Array
    offsets: Array
    masses: Array


def density(
    model: RadonEstimator,
    directions: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    output: int = 0,
) -> Density:
    """Return L_R f of a model fitted at p > 1, in the coordinates of :func:`scaling`.

    Parameters
    ----------
    model : RadonRegressor or RadonClassifier
        Its operator must not be a classical kernel.
    directions : array-like of shape (n_directions, n_features), optional
    offsets : array-like of shape (n_offsets,), optional
        At p = 2, where to evaluate it; by default these cover all of it. Below 2 it comes on the
        fit's own sample, so give neither.
    output : int, default=0
        The position of a target, or of a classifier's log-odds.

    Returns
    -------
    Density

    Examples
    --------
    >>> import numpy as np
    >>> from radonfit import RadonRegressor, radon
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> model = RadonRegressor(operator="cubic", lam=0.1).fit(X, np.sin(X[:, 0]))
    >>> round(radon.density(model).norm / model.report_["seminorm"], 2)
    1.0
    """
    native, dim = model._fitted(), len(model.features_)
    if directions is not None and np.shape(directions)[-1:] != (dim,):
        raise ValueError(f"each direction must have {dim} coordinates, one for each feature")
    given = (None if own is None else listed(own) for own in (directions, offsets))
    (units, weights, places, widths, values), norm = _native.radon_density(native, output, *given)
    units, places, values = (own.reshape(len(weights), -1) for own in (units, places, values))
    return Density(units, weights, places, widths, values, norm)


def spikes(model: RadonEstimator, output: int = 0) -> Spikes:
    """Return L_R f of a model fitted at p = 1, in the coordinates of :func:`scaling`.

    Parameters
    ----------
    model : RadonRegressor or RadonClassifier
    output : int, default=0
        The position of a target, or of a classifier's log-odds.

    Returns
    -------
    Spikes

    Examples
    --------
    The slope of ``abs(x)`` changes by 2.

    >>> import numpy as np
    >>> from radonfit import RadonRegressor, radon
    >>> X = np.linspace(-1, 1, 21)[:, None]
    >>> model = RadonRegressor(p=1, lam=1e-4, scale="none").fit(X, abs(X[:, 0]))
    >>> abs(radon.spikes(model).masses).round(2)
    array([2.])
    """
    units, offsets, masses = map(np.array, _native.radon_spikes(model._fitted(), output))
    return Spikes(units.reshape(len(offsets), len(model.features_)), offsets, masses)


def scaling(model: RadonEstimator) -> tuple[Array, Array]:
    """Return the map to the coordinates in which a model's problem was posed.

    Parameters
    ----------
    model : RadonRegressor or RadonClassifier
        Its scale must not be "warped", for which the map is not affine.

    Returns
    -------
    center, unit : ndarray of shape (n_features,)
        The coordinates are ``(features - center) / unit``.
    """
    if (pairs := model._fitted().scalings()) is None:
        raise ValueError('this model\'s features are warped too; fit it with scale="learned"')
    center, unit = np.reshape(pairs, (-1, 2)).T
    return center, unit
