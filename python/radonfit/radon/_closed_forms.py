"""What needs no grid, in any dimension. Equations are those of Unser's paper."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from ._arrays import Array, Operator, flat, listed


def isotropic(
    profile: Callable[[float], float], t: ArrayLike, dim: int, filter: str | None = None
) -> Array:
    """Proposition 1: R f at the offsets ``t`` from the centre of an isotropic f.

    ``profile`` is its Fourier transform as a smooth function of one positive frequency. With the
    ``filter`` "even" or "odd", the result is K_rad R f.
    """
    with np.errstate(all="ignore"):
        return np.reshape(_native.radon_isotropic(profile, listed(t), dim, filter), np.shape(t))


def filtered_ridge(
    profile: Callable[[float], float], direction: ArrayLike, t: ArrayLike
) -> tuple[Array, Array]:
    """Theorem 4: K_rad R of the ridge ``profile(direction @ x)``.

    Returns the two unit directions on which it sits, and for each its mass at the offsets ``t``.
    """
    units, masses = zip(*_native.radon_ridge(profile, listed(direction), listed(t)), strict=True)
    return np.array(units), np.reshape(masses, (2, *np.shape(t)))


def window_spectrum(w: ArrayLike) -> Array:
    """Lemma 1: the window's Fourier transform, which is 1 up to 1/2 and 0 from 1 on."""
    return np.reshape(_native.radon_window(listed(w), None), np.shape(w))


def window(r: ArrayLike, dim: int = 1) -> Array:
    """The isotropic window kappa at the distances ``r``. In one dimension it is kappa_rad."""
    return np.reshape(_native.radon_window(listed(r), dim), np.shape(r))


def dual_basis(index: Sequence[int], points: ArrayLike) -> Array:
    """Equation 13: the function that is dual to ``x**index / index!``, at points (..., dim)."""
    if np.shape(points)[-1:] != (len(index),):
        raise ValueError(f"the points' last axis must have length {len(index)}, as the index has")
    return _native.radon_dual_basis(index, listed(points)).reshape(np.shape(points)[:-1])


def project(
    values: ArrayLike, points: ArrayLike, volumes: ArrayLike, degree: int
) -> dict[tuple[int, ...], float]:
    """Equation 16: the projection of a sampled f on the polynomials up to ``degree``.

    Returns the coefficient of ``x**index / index!`` for each index. ``volumes`` are the weights of
    the points in an integral. For three digits, the points must reach about 200 from the origin.
    """
    if np.shape(points)[:-1] != np.shape(values):
        raise ValueError("points must have the shape of values, and then an axis of coordinates")
    terms = _native.radon_project(listed(points), listed(np.multiply(values, volumes)), degree)
    return {tuple(index): coefficient for index, coefficient in terms}


def basis_function(
    operator: Operator, t: ArrayLike, projection: float, parity: str = "auto"
) -> Array:
    """Theorem 7: nu_x at the offsets ``t`` of a direction xi, where ``projection`` is xi @ x."""
    with np.errstate(all="ignore"):
        values = _native.radon_basis_function(operator, parity, projection, listed(t))
    return values.reshape(np.shape(t))


def remainder(degree: int, w: ArrayLike) -> NDArray[np.complex128]:
    """Equation 75: the remainder of exp(-iw) after the ``degree`` N, over (iw)**N / N!."""
    parts = flat(_native.radon_remainder(degree, listed(w)))
    return parts.view(np.complex128).reshape(np.shape(w))


def duality_map(g: ArrayLike, q: float, weights: ArrayLike = 1.0) -> Array:
    """J_q g = sign(g) abs(g)**(q - 1) / norm(g, q)**(q - 2), for the measure of ``weights``."""
    measure = flat(np.broadcast_to(weights, np.shape(g)))
    return np.reshape(_native.radon_duality_map(flat(g), measure, q), np.shape(g))
