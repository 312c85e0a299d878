"""Kernel logistic regression."""

from typing import Any, Literal, Self

import numpy as np

from mercer._kernel import DualClassifier, Kernel
from mercer._parameters import CONSTRAINTS, POSITIVE


class KernelLogisticRegression(DualClassifier):
    """Logistic regression in the space of a kernel. It is multinomial for more than two classes.

    It minimizes ½‖w‖² - C·Σ log P(y | x), so that with `kernel="linear"` it is scikit-learn's `LogisticRegression`.
    The kernel parameters, `class_weight`, `centers` and `n_jobs` are those of `SVC`. `dual_coef_` has a row for each
    decision function, and a column for each of `support_vectors_`.
    """

    _method = "logistic"
    _constraints = {**CONSTRAINTS, "C": (POSITIVE,)}  # noqa: RUF012 (the base class declares the ClassVar)

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | Literal["scale", "auto"] = "scale",
        coef0: float = 0.0,
        fit_intercept: bool = True,
        tol: float = 1e-3,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        verbose: bool | int = False,
        random_state: int | np.random.RandomState | None = None,
        centers: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.centers = centers
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `sample_weight` multiplies C for each sample."""
        self._start_fit()
        options = {"C": self.C, "no_bias": not self.fit_intercept, "centers": self.centers}
        self._finish_fit(self._prepare_classification(X, y, sample_weight, **options))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the log-odds of `classes_[1]` or, with more classes, the scores whose softmax is `predict_proba`."""
        scores = self._compute(X, "scores")
        return scores.ravel() if scores.shape[1] == 1 else scores
