"""``radon`` and ``iradon`` with the arguments and the numbers of scikit-image's."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from ._arrays import flat, listed


def radon(
    image: ArrayLike,
    theta: ArrayLike | None = None,
    circle: bool = True,
    *,
    preserve_range: bool = False,
) -> NDArray[Any]:
    """Return the sinogram of an image, with a column for each angle.

    Parameters
    ----------
    image : array-like of shape (rows, columns)
        It turns about the pixel ``(rows // 2, columns // 2)``.
    theta : array-like, optional
        The angles in degrees. By default 0, 1, ..., 179.
    circle : bool, default=True
        Whether the image is 0 outside the circle within it. If not, it is padded to its diagonal.
    preserve_range : bool, default=False
        Unless this is set, integers are divided by the largest of their type.

    Returns
    -------
    ndarray of shape (rays, len(theta))
        There are as many rays as pixels along the shorter side or, without ``circle``, along the
        diagonal of a square on the longer side. Single precision stays single.

    Examples
    --------
    >>> import numpy as np
    >>> from radonfit import radon
    >>> image = np.pad(np.ones((3, 3)), 2)
    >>> radon.radon(image, [0])[:, 0].round(6)
    array([0., 0., 3., 3., 3., 0., 0.])
    """
    pixels = _as_floats(image, preserve_range)
    angles = listed(np.arange(180) if theta is None else theta)
    sums = _native.radon_sinogram(flat(pixels), pixels.shape[1], angles, bool(circle))
    rows, columns = (np.square(np.arange(size) - size // 2) for size in pixels.shape)
    if circle and np.any(pixels, where=columns > (min(pixels.shape) // 2) ** 2 - rows[:, None]):
        message = "the image is not 0 outside the reconstruction circle; give circle=False"
        warnings.warn(message, stacklevel=2)
    return sums.reshape(-1, len(angles)).astype(pixels.dtype, copy=False)


def iradon(
    radon_image: ArrayLike,
    theta: ArrayLike | None = None,
    output_size: int | None = None,
    filter_name: str | None = "ramp",
    interpolation: str = "linear",
    circle: bool = True,
    preserve_range: bool = True,
) -> NDArray[Any]:
    """Return the square image of a sinogram, by filtered backprojection.

    Parameters
    ----------
    radon_image : array-like of shape (rays, angles)
        A sinogram, as :func:`radon` returns.
    theta : array-like, optional
        The angles in degrees. By default they are evenly spaced from 0 up to 180.
    output_size : int, optional
        The side of the image. By default ``rays`` or, without ``circle``, that over sqrt(2).
    filter_name : {"ramp", "shepp-logan", "cosine", "hamming", "hann", None}, default="ramp"
    interpolation : {"linear", "nearest", "cubic"}, default="linear"
    circle, preserve_range : bool, default=True
        As for :func:`radon`.

    Returns
    -------
    ndarray of shape (output_size, output_size)
    """
    sinogram = _as_floats(radon_image, preserve_range)
    count = sinogram.shape[1]
    angles = listed(np.linspace(0, 180, count, endpoint=False) if theta is None else theta)
    pixels = _native.radon_image(
        flat(sinogram), count, angles, output_size, filter_name, interpolation, bool(circle)
    )
    return pixels.reshape([math.isqrt(len(pixels))] * 2).astype(sinogram.dtype, copy=False)


def _as_floats(image: ArrayLike, preserve_range: bool) -> NDArray[Any]:
    array = np.asarray(image)
    if array.ndim != 2:
        raise ValueError(f"the image must be 2-D, but its shape is {array.shape}")
    if array.dtype.kind in "iu" and not preserve_range:
        return np.asarray(np.maximum(array / np.iinfo(array.dtype).max, -1))
    if array.dtype.kind in "fc":
        return array.astype(np.promote_types(array.dtype, np.float32), copy=False)
    return array.astype(np.float64)
