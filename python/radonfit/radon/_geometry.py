"""The transforms of sampled images and volumes."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from ._arrays import Array, Operator, flat, listed


class Geometry:
    """A grid that is centred on the origin, and the lines or planes on which it is integrated.

    Axis i of an array is the coordinate x_i. A sinogram has a row for each direction. A
    direction stands for its opposite too, so half a sphere is enough.

    Parameters
    ----------
    shape : sequence of 2 or 3 int
        The number of samples along each axis. f is 0 beyond them.
    spacing : float, default=1
        The distance between samples, and between offsets.
    directions : int or array-like of shape (n, len(shape)), optional
        How many evenly spread directions, or which. By default, enough to resolve the grid.
    reach : float, default=0
        Offsets go this far from the origin, and at least past the corners of the grid.

    Attributes
    ----------
    shape, spacing
        As given.
    directions : ndarray of shape (n_directions, len(shape))
        Unit vectors.
    offsets : ndarray of shape (n_offsets,)
        The same for every direction.
    weight : float
        The surface measure of the sphere that each direction stands for.

    Examples
    --------
    >>> import numpy as np
    >>> from radonfit import radon
    >>> geometry = radon.Geometry((64, 64), spacing=0.125)
    >>> f = np.exp(-np.square(geometry.points).sum(-1))
    >>> sinogram = geometry.transform(f)
    >>> np.allclose(sinogram, np.sqrt(np.pi) * np.exp(-geometry.offsets**2), atol=1e-4)
    True
    >>> np.allclose(geometry.invert(sinogram), f, atol=1e-3)
    True
    """

    def __init__(
        self,
        shape: Sequence[int],
        spacing: float = 1.0,
        directions: ArrayLike | None = None,
        reach: float = 0.0,
    ) -> None:
        self.shape, self.spacing = tuple(shape), spacing
        self._arguments = (self.shape, spacing, directions, reach)
        count, given = None, None
        if isinstance(directions, Integral):
            count = max(int(directions), 0)
        elif directions is not None:
            if np.shape(directions)[1:] != (len(shape),):
                raise ValueError(f"give a count of directions, or rows of {len(shape)} coordinates")
            count, given = 1, listed(directions)
        self._native = _native.Geometry(self.shape, spacing, count, given, reach)
        units, offsets, self.weight = self._native.sample()
        self.directions, self.offsets = np.reshape(units, (-1, len(shape))), np.array(offsets)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    @property
    def points(self) -> Array:
        """The coordinates of the samples, of shape (*shape, len(shape))."""
        axes = [self.spacing * (np.arange(size) - (size - 1) / 2) for size in self.shape]
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)

    def transform(self, array: ArrayLike, parity: str = "even") -> Array:
        """Return R f. The odd transform is its Hilbert transform along the offsets.

        Parameters
        ----------
        array : array-like of the grid's shape
        parity : {"even", "odd"}, default="even"

        Returns
        -------
        ndarray of shape (n_directions, n_offsets)
        """
        values = self._native.operate("transform", _checked(array, self.shape), parity)
        return values.reshape(self._sinogram)

    def backproject(self, sinogram: ArrayLike, parity: str = "even") -> Array:
        """Return R* g, the exact adjoint of :meth:`transform`.

        The measures are ``spacing**len(shape)`` on the grid, and ``weight * spacing`` on sinograms.

        Parameters
        ----------
        sinogram : array-like of shape (n_directions, n_offsets)
        parity : {"even", "odd"}, default="even"

        Returns
        -------
        ndarray of the grid's shape
        """
        return self._of_sinogram("backproject", sinogram, parity).reshape(self.shape)

    def filter(self, sinogram: ArrayLike, parity: str = "even") -> Array:
        """Return K_rad g, or its odd variant.

        Parameters
        ----------
        sinogram : array-like of shape (n_directions, n_offsets)
        parity : {"even", "odd"}, default="even"

        Returns
        -------
        ndarray of shape (n_directions, n_offsets)
        """
        return self._of_sinogram("filter", sinogram, parity).reshape(self._sinogram)

    def invert(self, sinogram: ArrayLike, parity: str = "even") -> Array:
        """Return f from R f, by filtered backprojection with the even or the odd pair.

        Parameters
        ----------
        sinogram : array-like of shape (n_directions, n_offsets)
        parity : {"even", "odd"}, default="even"

        Returns
        -------
        ndarray of the grid's shape
        """
        return self._of_sinogram("invert", sinogram, parity).reshape(self.shape)

    def apply(
        self,
        operator: Operator,
        array: ArrayLike,
        length: float = 1.0,
        parity: str = "auto",
        band: float | None = None,
    ) -> Array:
        """Return L_R f.

        Parameters
        ----------
        operator : str or callable
            A name or a symbol.
        array : array-like of the grid's shape
        length : float, default=1
            The operator's length scale, in the units of ``spacing``.
        parity : {"auto", "even", "odd"}, default="auto"
        band : float, optional
            Frequencies fade out between half of this and this. By default it is where the symbol
            has outgrown its power at zero 100,000-fold.

        Returns
        -------
        ndarray of shape (n_directions, n_offsets)
        """
        with np.errstate(all="ignore"):
            values = self._native.apply(operator, length, parity, band, _checked(array, self.shape))
        return values.reshape(self._sinogram)

    @property
    def _sinogram(self) -> tuple[int, int]:
        return len(self.directions), len(self.offsets)

    def _of_sinogram(self, operation: str, sinogram: ArrayLike, parity: str) -> Array:
        return self._native.operate(operation, _checked(sinogram, self._sinogram), parity)


def _checked(array: ArrayLike, shape: tuple[int, ...]) -> Array:
    if np.shape(array) != shape:
        raise ValueError(f"the shape is {np.shape(array)}, but this geometry takes {shape}")
    return flat(array)
