"""Support vector classification."""

from typing import Any, Literal, Self

import numpy as np

from mercer._kernel import DualClassifier, Kernel, encode_penalty
from mercer._library import Message


class _SupportVectorClassifier(DualClassifier):
    probability: bool | Literal["deprecated"]
    max_iter: int
    decision_function_shape: Literal["ovr", "ovo"]
    break_ties: bool

    def _has_probabilities(self) -> bool:
        return self.probability != "deprecated" and bool(self.probability)

    def _build_request(self, X: Any, y: Any, sample_weight: Any, **options: Any) -> Message:
        options |= {"probability": self._has_probabilities(), "max_iterations": max(0, self.max_iter)}
        return self._prepare_classification(X, y, sample_weight, **options)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class that wins the most pairs. A tie goes to the first, unless `break_ties` is set."""
        if self._is_loaded:
            return super().predict(X)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        return self._predict_classes(X, voting="largest_margin" if self.break_ties else "earliest_class")

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the decision values.

        With two classes, the shape is (n_samples,) and a positive value means `classes_[1]`. With more, "ovr" gives the
        votes of each class plus a fraction for its margins, and "ovo" a column for each pair, positive for its first.
        """
        self._get_model()
        if len(self.classes_) == 2:
            return self._compute(X, "scores").ravel()
        if self.decision_function_shape == "ovr":
            return self._compute(X, "class_scores", voting="largest_margin")
        return -self._compute(X, "scores")


class SVC(_SupportVectorClassifier):
    """C-support vector classification, with the parameters and attributes of `sklearn.svm.SVC`.

    `kernel` may also be an expression, such as "rbf + 0.5*linear". `centers` limits the model to that many vectors,
    which makes the time linear in the rows. `n_jobs` limits the threads, and is by default all cores.
    `shrinking` and `cache_size` have no effect.
    """

    _method = "svc"

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | Literal["scale", "auto"] = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | Literal["deprecated"] = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        centers: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.centers = centers
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `sample_weight` multiplies C for each sample."""
        self._start_fit()
        self._finish_fit(self._build_request(X, y, sample_weight, C=encode_penalty(self.C), centers=self.centers))
        return self


class NuSVC(_SupportVectorClassifier):
    """ν-support vector classification, with the parameters and attributes of `sklearn.svm.NuSVC`.

    `kernel` may also be an expression. `n_jobs` limits the threads, and is by default all cores.
    `shrinking` and `cache_size` have no effect, and neither has `class_weight`, as in scikit-learn.
    """

    _method = "nu-svc"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | Literal["scale", "auto"] = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | Literal["deprecated"] = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A `sample_weight` of 2 equals a repeated sample."""
        self._start_fit()
        self._finish_fit(self._build_request(X, y, sample_weight, nu=self.nu))
        return self
