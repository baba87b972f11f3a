"""The unpenalised part of a model."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native


class Polynomial:
    """A polynomial in a model's features, in the user's units. Call it to evaluate it.

    An estimator's ``polynomial_`` is one; it is not made by hand.

    Attributes
    ----------
    degree : int
        The highest degree of its terms.
    intercept : float or ndarray of shape (n_targets,)
        The value at the origin.
    slopes : ndarray of shape ([n_targets,] n_features)
        The gradient at the origin. With ``intercept``, it is all of an affine polynomial.

    Examples
    --------
    >>> import numpy as np
    >>> from radonfit import RadonRegressor
    >>> X = np.arange(10.0)[:, None]
    >>> trend = RadonRegressor(p=1, lam=1).fit(X, 3 + 2 * X[:, 0]).polynomial_
    >>> print(trend.intercept.round(6), trend.slopes.round(6), trend([[20]]).round(6))
    3.0 [2.] [43.]
    """

    def __init__(self, model: _native.Model, target_shape: tuple[int, ...]) -> None:
        self._model = model
        self._target_shape = target_shape
        native = model.polynomial()
        self.degree = native.degree()
        self.intercept = np.reshape(native.intercept(), target_shape)[()]
        self.slopes = np.reshape(native.slopes(), (*target_shape, len(model.feature_names())))

    def __call__(self, features: ArrayLike) -> NDArray[np.float64]:
        """Return the values.

        Parameters
        ----------
        features : array-like of shape (n_samples, n_features)
            With the columns of the model's ``features_``.

        Returns
        -------
        ndarray of shape (n_samples, [n_targets])
        """
        points = np.asarray(features, dtype=np.float64)
        if points.ndim != 2:
            raise ValueError(f"expected a row for each point, but the shape is {points.shape}")
        return self._model.polynomial().values(points).reshape(len(points), *self._target_shape)

    def __repr__(self) -> str:
        return f"Polynomial(degree={self.degree}, intercept={self.intercept}, slopes={self.slopes})"
