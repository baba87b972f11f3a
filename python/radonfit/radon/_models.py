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
    """L_R f on a sample of unit directions, each of which stands for its opposite too."""

    directions: Array
    """Of shape (n_directions, n_features)."""
    weights: Array
    """Each direction's share of the sphere."""
    offsets: Array
    """Of shape (n_directions, n_offsets), as are the values."""
    widths: Array
    """The length of the line that each of a direction's offsets stands for."""
    values: Array
    norm: float
    """The p-norm on this sample."""


@dataclass(frozen=True)
class Spikes:
    """A point mass for each neuron. The sizes of the masses add up to the seminorm."""

    directions: Array
    offsets: Array
    masses: Array


def density(
    model: RadonEstimator,
    directions: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    output: int = 0,
) -> Density:
    """Return L_R f of a model fitted at p > 1, for one of its targets or log-odds.

    Below p = 2 it comes on the fit's own sample. At p = 2 it comes at any directions and offsets.
    """
    native, dim = model._fitted(), len(model.features_)
    if directions is not None and np.shape(directions)[-1:] != (dim,):
        raise ValueError(f"each direction must have {dim} coordinates, one for each feature")
    given = (None if own is None else listed(own) for own in (directions, offsets))
    (units, weights, places, widths, values), norm = _native.radon_density(native, output, *given)
    units, places, values = (own.reshape(len(weights), -1) for own in (units, places, values))
    return Density(units, weights, places, widths, values, norm)


def spikes(model: RadonEstimator, output: int = 0) -> Spikes:
    """Return L_R f of a model fitted at p = 1, for one of its targets or log-odds."""
    units, offsets, masses = map(np.array, _native.radon_spikes(model._fitted(), output))
    return Spikes(units.reshape(len(offsets), len(model.features_)), offsets, masses)


def scaling(model: RadonEstimator) -> tuple[Array, Array]:
    """Return ``center`` and ``unit``, such that the coordinates are (features - center) / unit."""
    if (pairs := model._fitted().scalings()) is None:
        raise ValueError('this model\'s features are warped too; fit it with scale="learned"')
    center, unit = np.reshape(pairs, (-1, 2)).T
    return center, unit
