"""A replacement for SciPy's RBFInterpolator. It loads neither SciPy nor scikit-learn."""

from __future__ import annotations

import math
import warnings
from functools import cached_property
from itertools import combinations_with_replacement
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

# The least degree with which each kernel's system has one solution.
_LEAST_DEGREES = {
    "linear": 0,
    "thin_plate_spline": 1,
    "cubic": 1,
    "quintic": 2,
    "multiquadric": 0,
    "inverse_multiquadric": -1,
    "inverse_quadratic": -1,
    "gaussian": -1,
}
_POWERS = ("linear", "thin_plate_spline", "cubic", "quintic")


class RBFInterpolator:
    """Radial basis function interpolation, with the arguments and the numbers of SciPy's class.

    Parameters
    ----------
    y : array-like of shape (n_points, n_dims)
        The points.
    d : array-like of shape (n_points, ...)
        The real or complex values there.
    neighbors : int, optional
        Evaluate each point from this many of the nearest points alone. Large sets do not need it.
    smoothing : float, array-like of shape (n_points,) or "auto", default=0
        What is added to the diagonal of the kernel matrix. "auto" takes the value with the least
        validation error, and leaves it in the attribute ``smoothing``.
    kernel : str, default="thin_plate_spline"
        Or "linear", "cubic", "quintic", "multiquadric", "inverse_multiquadric",
        "inverse_quadratic" or "gaussian".
    epsilon : float, optional
        The factor on distances. The last four kernels need one.
    degree : int, optional
        The degree of the polynomial, or -1 for none. By default the kernel's least, or 0.

    Examples
    --------
    >>> import numpy as np
    >>> from radonfit import RBFInterpolator
    >>> points = np.linspace(0, 3, 30)[:, None]
    >>> spline = RBFInterpolator(points, np.sin(points[:, 0]), kernel="cubic")
    >>> spline([[1.0]]).round(3), spline.gradient([[1.0]]).round(3)
    (array([0.841]), array([[0.54]]))
    """

    def __init__(
        self,
        y: ArrayLike,
        d: ArrayLike,
        neighbors: float | None = None,
        smoothing: ArrayLike | str = 0.0,
        kernel: str = "thin_plate_spline",
        epsilon: float | None = None,
        degree: int | None = None,
    ) -> None:
        self.y, values = _matrix(y, "y"), _unmasked(d)
        count = len(self.y)
        if values.shape[:1] != (count,):
            raise ValueError(f"Expected the first axis of `d` to have length {count}.")
        self.d_shape: tuple[int, ...] = values.shape[1:]
        self.d_dtype: type[Any] = np.complex128 if values.dtype.kind == "c" else np.float64
        flat = _plain(values, self.d_dtype).reshape(count, math.prod(self.d_shape))
        self.d: NDArray[np.float64] = flat if self.d_dtype is np.float64 else flat.view(np.float64)
        ridges = _ridges(smoothing, count)
        self.kernel = kernel.lower()
        self.epsilon, self._degree = _settle(self.kernel, epsilon, degree)
        self.neighbors = None if neighbors is None else int(min(neighbors, count))
        self._check_points()

        try:
            self._model, chosen = _native.fit_rbf(
                self.y,
                self.d,
                ridges,
                self.kernel,
                self.epsilon,
                self._degree if self._degree >= 0 else None,
                self.neighbors,
            )
        except ValueError as error:
            raise self._explained(error) from None
        self._ridges = chosen if ridges is None else ridges
        if not self._model.converged():
            from sklearn.exceptions import ConvergenceWarning

            message = (
                "the system is too ill-conditioned to be solved to 1e-6; "
                'give some `smoothing` (or "auto"), a larger `epsilon` or a rougher kernel'
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def __call__(self, x: ArrayLike) -> NDArray[Any]:
        """Return the values at some points.

        Parameters
        ----------
        x : array-like of shape (n, n_dims)

        Returns
        -------
        ndarray of shape (n, ...)
        """
        return self._evaluate(x, "value", ())

    def gradient(self, x: ArrayLike) -> NDArray[Any]:
        """Return the derivatives at some points.

        Parameters
        ----------
        x : array-like of shape (n, n_dims)

        Returns
        -------
        ndarray of shape (n, ..., n_dims)
        """
        return self._evaluate(x, "gradient", self.y.shape[1:])

    def hessian(self, x: ArrayLike) -> NDArray[Any]:
        """Return the second derivatives at some points.

        Parameters
        ----------
        x : array-like of shape (n, n_dims)

        Returns
        -------
        ndarray of shape (n, ..., n_dims, n_dims)
        """
        return self._evaluate(x, "hessian", self.y.shape[1:] * 2)

    def to_onnx(self, path: str | PathLike[str]) -> None:
        """Write an ONNX file, whose matrix ``prediction`` has the columns of ``d``.

        Parameters
        ----------
        path : str or path-like
        """
        self._model.to_onnx(path)

    @cached_property
    def smoothing(self) -> NDArray[np.float64]:
        """What was added to the diagonal of the kernel matrix, for each point."""
        return np.full(len(self.y), self._ridges)

    @property
    def powers(self) -> NDArray[np.int_]:
        """The exponents of the polynomial's monomials, with a row for each."""
        dim = self.y.shape[1]
        terms = (combinations_with_replacement(range(dim), n) for n in range(self._degree + 1))
        rows = [[term.count(axis) for axis in range(dim)] for own in terms for term in own]
        return np.array(rows, dtype=int).reshape(-1, dim)

    def _check_points(self) -> None:
        count, dim = self.y.shape
        terms = math.comb(self._degree + dim, dim) if self._degree >= 0 else 0
        if max(terms, 1) > (count if self.neighbors is None else self.neighbors):
            raise ValueError(
                f"At least {max(terms, 1)} data points are required when `degree` is "
                f"{self._degree} and the number of dimensions is {dim}."
            )

    def _explained(self, error: ValueError) -> ValueError:
        """The core's refusal in the terms of this class."""
        for name, array in [("y", self.y), ("d", self.d)]:
            for row, column in np.argwhere(~np.isfinite(array))[:1]:
                found = f"{array[row, column]} in row {row}, column {column}"
                return ValueError(f"`{name}` has {found}; correct that row, or leave it out")
        conflict, is_conflict, _ = str(error).partition("set lam above 0")
        if is_conflict:
            return np.linalg.LinAlgError(f'Singular matrix: {conflict}give `smoothing`, or "auto"')
        return error

    def _evaluate(self, x: ArrayLike, quantity: str, axes: tuple[int, ...]) -> NDArray[Any]:
        points = _matrix(x, "x")
        if points.shape[1] != self.y.shape[1]:
            raise ValueError(f"Expected the second axis of `x` to have length {self.y.shape[1]}.")
        values, incomplete, _ = self._model.evaluate(points, quantity, None, None)
        if self.neighbors is None and self.d_dtype is np.float64 and not (self.d_shape or axes):
            return values
        is_local_value = self.neighbors is not None and not axes
        if is_local_value and np.sum(~np.isfinite(values)) > incomplete * self.d.shape[1]:
            message = "Singular matrix: give some `smoothing`, or a larger `epsilon`"
            raise np.linalg.LinAlgError(message)
        if self.d_dtype is np.complex128:
            parts = values.reshape(-1, 2, math.prod(axes))
            values = np.ascontiguousarray(parts.transpose(0, 2, 1)).view(np.complex128)
        return values.reshape(len(points), *self.d_shape, *axes)


def _unmasked(values: ArrayLike) -> NDArray[Any]:
    if type(values) is np.ndarray:
        return values
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, np.nan, values.data)
    return np.asarray(values)


def _plain(values: ArrayLike, dtype: type[Any]) -> NDArray[Any]:
    array = np.asarray(_unmasked(values), dtype=dtype, order="C")
    return array if array.flags.aligned else array.copy()


def _matrix(values: ArrayLike, name: str) -> NDArray[np.float64]:
    matrix = _plain(values, np.float64)
    if matrix.ndim != 2:
        raise ValueError(f"`{name}` must be a 2-dimensional array.")
    return matrix


def _ridges(smoothing: ArrayLike | str, count: int) -> NDArray[np.float64] | float | None:
    if isinstance(smoothing, float):
        return smoothing
    if isinstance(smoothing, str):
        if smoothing == "auto":
            return None
    elif (ridges := _plain(smoothing, np.float64)).shape in ((), (count,)):
        return ridges.flatten()
    raise ValueError(f'Expected `smoothing` to be a scalar or have shape ({count},), or "auto".')


def _settle(kernel: str, epsilon: float | None, degree: int | None) -> tuple[float, int]:
    """Epsilon and the degree, with their defaults."""
    if kernel not in _LEAST_DEGREES:
        raise ValueError(f"`kernel` must be one of {list(_LEAST_DEGREES)}.")
    if epsilon is None and kernel not in _POWERS:
        raise ValueError(f"`epsilon` must be specified if `kernel` is not one of {_POWERS}.")
    least = _LEAST_DEGREES[kernel]
    degree = max(least, 0) if degree is None else int(degree)
    if degree < -1:
        raise ValueError("`degree` must be at least -1.")
    if 0 <= degree < least:
        message = (
            f"`degree` should not be below {least} for {kernel!r}: the system may have no "
            "solution, and smoothing may make it worse"
        )
        warnings.warn(message, UserWarning, stacklevel=3)
    return 1.0 if epsilon is None else float(epsilon), degree
