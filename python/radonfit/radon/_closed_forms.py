"""What needs no grid, in any dimension. Equations are those of Unser's paper."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from ._arrays import Array, Operator, flat, listed


def isotropic(
    profile: Callable[[float], float], t: ArrayLike, dim: int, filter: str | None = None
) -> Array:
    """Proposition 1: R f, or K_rad R f, of an isotropic f.

    Parameters
    ----------
    profile : callable
        The Fourier transform of f, as a smooth and decaying function of one positive frequency.
    t : array-like
        Offsets from the centre of f.
    dim : int
        The dimension of the space.
    filter : {None, "even", "odd"}, default=None
        With a parity, the result is K_rad R f.

    Returns
    -------
    ndarray of the shape of ``t``

    Examples
    --------
    The integrals of a normal density over planes are a normal density.

    >>> import math
    >>> from radonfit import radon
    >>> radon.isotropic(lambda w: math.exp(-w * w / 2), [0, 1], dim=3).round(4)
    array([0.3989, 0.242 ])
    """
    with np.errstate(all="ignore"):
        return np.reshape(_native.radon_isotropic(profile, listed(t), dim, filter), np.shape(t))


def filtered_ridge(
    profile: Callable[[float], float], direction: ArrayLike, t: ArrayLike
) -> tuple[Array, Array]:
    """Theorem 4: K_rad R of the ridge ``profile(direction @ x)``.

    Parameters
    ----------
    profile : callable
        A function of one number.
    direction : array-like of shape (dim,)
        It need not have length 1.
    t : array-like
        The offsets.

    Returns
    -------
    directions : ndarray of shape (2, dim)
        The two opposite unit directions on which it sits.
    masses : ndarray of shape (2, *t.shape)
        For each, its mass at the offsets.
    """
    units, masses = zip(*_native.radon_ridge(profile, listed(direction), listed(t)), strict=True)
    return np.array(units), np.reshape(masses, (2, *np.shape(t)))


def window_spectrum(w: ArrayLike) -> Array:
    """Lemma 1: the window's Fourier transform, which is 1 up to 1/2 and 0 from 1 on.

    Between, it is ``1 / (1 + exp(1/(1 - u) - 1/u))`` for ``u = 2 * abs(w) - 1``.

    Parameters
    ----------
    w : array-like
        The frequencies.

    Returns
    -------
    ndarray of the shape of ``w``

    Examples
    --------
    >>> from radonfit import radon
    >>> radon.window_spectrum([0.5, 0.75, 1])
    array([1. , 0.5, 0. ])
    """
    return np.reshape(_native.radon_window(listed(w), None), np.shape(w))


def window(r: ArrayLike, dim: int = 1) -> Array:
    """Lemma 1: the isotropic window kappa. In one dimension it is kappa_rad.

    Parameters
    ----------
    r : array-like
        Distances from the origin.
    dim : int, default=1

    Returns
    -------
    ndarray of the shape of ``r``
    """
    return np.reshape(_native.radon_window(listed(r), dim), np.shape(r))


def dual_basis(index: Sequence[int], points: ArrayLike) -> Array:
    """Equation 13: the function that is dual to ``x**index / index!``.

    Parameters
    ----------
    index : sequence of dim int
        The monomial's exponents.
    points : array-like of shape (..., dim)

    Returns
    -------
    ndarray of shape (...)
    """
    if np.shape(points)[-1:] != (len(index),):
        raise ValueError(f"the points' last axis must have length {len(index)}, as the index has")
    return _native.radon_dual_basis(index, listed(points)).reshape(np.shape(points)[:-1])


def project(
    values: ArrayLike, points: ArrayLike, volumes: ArrayLike, degree: int
) -> dict[tuple[int, ...], float]:
    """Equation 16: the projection of a sampled f on the polynomials.

    Parameters
    ----------
    values : array-like of shape (...)
    points : array-like of shape (..., dim)
        For three digits, they must reach about 200 from the origin.
    volumes : float or array-like of shape (...)
        The weights of the points in an integral.
    degree : int
        The highest degree, up to 15.

    Returns
    -------
    dict
        For each tuple ``index`` of exponents, the coefficient of ``x**index / index!``.

    Examples
    --------
    >>> import numpy as np
    >>> from radonfit import radon
    >>> x = np.arange(-600.0, 601)
    >>> terms = radon.project(3 + 2 * x, x[:, None], 1.0, degree=1)
    >>> {index: round(value, 2) for index, value in terms.items()}
    {(0,): 3.0, (1,): 2.0}
    """
    if np.shape(points)[:-1] != np.shape(values):
        raise ValueError("points must have the shape of values, and then an axis of coordinates")
    terms = _native.radon_project(listed(points), listed(np.multiply(values, volumes)), degree)
    return {tuple(index): coefficient for index, coefficient in terms}


def basis_function(
    operator: Operator, t: ArrayLike, projection: float, parity: str = "auto"
) -> Array:
    """Theorem 7: the function nu_x along one direction xi.

    Parameters
    ----------
    operator : str or callable
        A name or a symbol that has an activation.
    t : array-like
        The offsets, of at most 100,000 in size.
    projection : float
        ``xi @ x``.
    parity : {"auto", "even", "odd"}, default="auto"

    Returns
    -------
    ndarray of the shape of ``t``
    """
    with np.errstate(all="ignore"):
        values = _native.radon_basis_function(operator, parity, projection, listed(t))
    return values.reshape(np.shape(t))


def remainder(degree: int, w: ArrayLike) -> NDArray[np.complex128]:
    """Equation 75: the remainder of exp(-iw) after the degree N, over (iw)**N / N!.

    Parameters
    ----------
    degree : int
        N.
    w : array-like
        The frequencies.

    Returns
    -------
    complex ndarray of the shape of ``w``
    """
    parts = flat(_native.radon_remainder(degree, listed(w)))
    return parts.view(np.complex128).reshape(np.shape(w))


def duality_map(g: ArrayLike, q: float, weights: ArrayLike = 1.0) -> Array:
    """Return J_q g = sign(g) abs(g)**(q - 1) / norm(g, q)**(q - 2).

    Parameters
    ----------
    g : array-like
    q : float
        Above 1.
    weights : float or array-like that broadcasts to ``g``, default=1
        The measure of the norm. Each is above 0.

    Returns
    -------
    ndarray of the shape of ``g``

    Examples
    --------
    >>> from radonfit import radon
    >>> radon.duality_map([3, -4], q=2).round(6)
    array([ 3., -4.])
    """
    measure = flat(np.broadcast_to(weights, np.shape(g)))
    return np.reshape(_native.radon_duality_map(flat(g), measure, q), np.shape(g))
