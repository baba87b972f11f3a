"""Arrays as the native functions take them."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Operator: TypeAlias = str | Callable[[float], float]


def flat(values: ArrayLike) -> Array:
    """The real values in one contiguous row."""
    if np.iscomplexobj(values):
        raise ValueError("the values are complex; give the real and the imaginary part in turn")
    return np.require(np.asarray(values), np.float64, requirements=["C", "A"]).reshape(-1)


def listed(values: ArrayLike) -> list[float]:
    numbers: list[float] = flat(values).tolist()
    return numbers
