"""The scikit-learn classifier."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from . import _native
from ._estimator import Array, RadonEstimator, per_row
from ._tables import as_inputs, target_names

if TYPE_CHECKING:
    from ._native import _Cells


class RadonClassifier(ClassifierMixin, RadonEstimator):
    """A classifier with calibrated probabilities, for two classes or many.

    It fits each class's indicator as :class:`RadonRegressor` would, and turns those scores into
    log-odds by a calibration on held-out rows. Its derivatives, formula and weights are those of
    the log-odds.

    Parameters
    ----------
    loss : {"squared", "logistic", "hinge"}, default="squared"
        The loss of the scores. "squared" is the fastest, and lets the classes share their work.
    class_weight : "balanced" or dict, optional
        Factors on the weights of each class's rows. Probabilities are those of the weighted rows.
    p, operator, length, parity, lam, scale, periodic, sphere
        The problem, as for :class:`RadonRegressor`.
    solver, n_centers, max_neurons, max_nodes, tol
        How it is solved, as for :class:`RadonRegressor`.
    missing, random_state, n_threads, memory_limit, verbose
        As for :class:`RadonRegressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in ascending order.
    report_ : dict
        As the regressor's. Its errors are log losses, and it has a "validation_accuracy".
    lam_, operator_, length_, objective_, converged_, gap_, certified_
        Those of the fit of the scores, as for :class:`RadonRegressor`.
    polynomial_, directions_, offsets_, coef_
        As for :class:`RadonRegressor`, with a target for each class; two classes share one.
    feature_importances_, features_, n_features_in_, feature_names_in_
        As for :class:`RadonRegressor`.

    Examples
    --------
    >>> import numpy as np
    >>> from radonfit import RadonClassifier
    >>> X = np.linspace(0, 3, 60)[:, None]
    >>> model = RadonClassifier().fit(X, np.where(abs(X[:, 0] - 1.5) < 0.5, "in", "out"))
    >>> model.predict([[1.5], [2.8]]).tolist()
    ['in', 'out']
    """

    def __init__(
        self,
        p: float = 2.0,
        *,
        operator: str | Callable[[float], float] = "auto",
        length: float | str = "auto",
        parity: str = "auto",
        lam: float | str = "auto",
        loss: str = "squared",
        scale: str = "auto",
        periodic: Mapping[str | int, float] | None = None,
        sphere: Sequence[Any] | None = None,
        solver: str = "auto",
        n_centers: int | None = None,
        max_neurons: int | str | None = None,
        max_nodes: int | None = None,
        tol: float | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        missing: str = "error",
        random_state: int | np.random.RandomState | None = 0,
        n_threads: int | None = None,
        memory_limit: float | str | None = None,
        verbose: bool = False,
    ) -> None:
        self.p = p
        self.operator = operator
        self.length = length
        self.parity = parity
        self.lam = lam
        self.loss = loss
        self.scale = scale
        self.periodic = periodic
        self.sphere = sphere
        self.solver = solver
        self.n_centers = n_centers
        self.max_neurons = max_neurons
        self.max_nodes = max_nodes
        self.tol = tol
        self.class_weight = class_weight
        self.missing = missing
        self.random_state = random_state
        self.n_threads = n_threads
        self.memory_limit = memory_limit
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. It raises and warns as :meth:`RadonRegressor.fit` does.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_columns)
            A data frame may hold categories, text and dates too.
        y : array-like of shape (n_samples,)
            The labels: whole numbers, booleans or strings.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of k means k copies of the row.

        Returns
        -------
        self
        """
        data, classes = self._data(X, y, sample_weight)
        self._fit(data, _score_shape(len(classes)))
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_columns)
            With the columns of the fit, in their order.

        Returns
        -------
        ndarray of shape (n_samples,)
            Entries of ``classes_``.
        """
        odds = self.decision_function(X)
        return np.take(self.classes_, odds.argmax(1) if odds.ndim == 2 else (odds > 0).astype(int))

    def predict_proba(self, X: Any) -> Array:
        """Return the calibrated probability of each class.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_columns)
            With the columns of the fit, in their order.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``. Each row adds up to 1.
        """
        return self._values(X, "value").reshape(-1, len(self.classes_))

    def decision_function(self, X: Any) -> Array:
        """Return the log-odds of the second of two classes, or else the logit of each class.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_columns)
            With the columns of the fit, in their order.

        Returns
        -------
        ndarray of shape (n_samples,) for two classes, or else (n_samples, n_classes)
        """
        return self._evaluate(X, "raw")

    def _data(self, X: Any, y: ArrayLike, weights: Any) -> tuple[dict[str, Any], NDArray[Any]]:
        """The data as the native module takes them, and their classes."""
        inputs = as_inputs(X)
        if y is None:
            raise ValueError("RadonClassifier requires y to be passed, but the target y is None")
        labels = column_or_1d(y, warn=True)
        classes, cells = classes_and_cells(labels)
        data = {
            "inputs": inputs,
            "targets": [(target_names(y, 1)[0], cells)],
            "classify": True,
            "weights": per_row(weights, "sample_weight", len(labels)),
            "lower": None,
            "upper": None,
        }
        return data, classes

    def _take(self, model: _native.Model, y: Any = None) -> None:
        labels, are_numbers = model.classes() or ([], False)
        self._adopt(model, _score_shape(len(labels)))
        self.classes_ = np.array([json.loads(own) if are_numbers else own for own in labels])
        if are_numbers and isinstance(dtype := getattr(y, "dtype", None), np.dtype):
            self.classes_ = self.classes_.astype(dtype)

    def _own_options(self) -> dict[str, Any]:
        weights: Any = self.class_weight
        if isinstance(weights, Mapping):
            weights = {label_name(label): weight for label, weight in weights.items()}
        elif weights is not None and not isinstance(weights, str):
            raise TypeError(f'class_weight is {weights!r}, but it must be "balanced" or a dict')
        return {"class_weight": weights}


def _score_shape(classes: int) -> tuple[int, ...]:
    """Two classes share one log-odds."""
    return () if classes == 2 else (classes,)


def classes_and_cells(labels: NDArray[Any]) -> tuple[NDArray[Any], _Cells]:
    """Missing labels are left to the core, which names their row or drops it."""
    if labels.dtype == object:
        is_known = np.array([isinstance(x, str | Real) and x == x for x in labels], dtype=bool)
    else:
        is_known = labels == labels
    assert_all_finite(labels[is_known], input_name="y")
    check_classification_targets(labels[is_known])
    classes = np.unique(labels[is_known])
    if labels.dtype.kind not in "biuf":
        names = [
            str(label) if known else None for label, known in zip(labels, is_known, strict=True)
        ]
        return classes, (names, True)
    if len(np.unique(classes.astype(np.float64))) < len(classes):
        raise ValueError("the labels are too large to tell apart as numbers; give them as text")
    return classes, labels.astype(np.float64)


def label_name(label: Any) -> str:
    return str(int(label) if isinstance(label, bool | np.bool_) else label)
