"""Support vector regression and the one-class SVM, which each have one decision function."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import OutlierMixin

from mercer import _arrays
from mercer._base import Predictor, Regressor
from mercer._kernel import DualEstimator, Kernel, encode_penalty
from mercer._library import Message


class _SingleFunctionMachine(DualEstimator):
    max_iter: int

    def _fit_function(self, X: Any, y: Any, sample_weight: Any, **options: Any) -> None:
        request, row_count = self._prepare_fit(X, sample_weight, max_iterations=max(0, self.max_iter), **options)
        if isinstance(self, Regressor):
            request["target"] = self._encode_target(y, row_count)
        self._finish_fit(request)

    @property
    def n_iter_(self) -> int:
        """The number of iterations of the optimization."""
        return sum(self._list_iteration_counts())


class SVR(Regressor, _SingleFunctionMachine):
    """ε-support vector regression, with the parameters and attributes of `sklearn.svm.SVR`.

    `kernel` may also be an expression, such as "rbf + 0.5*linear". `centers` limits the model to that many vectors,
    which makes the time linear in the rows. `n_jobs` limits the threads, and is by default all cores.
    `shrinking` and `cache_size` have no effect.
    """

    _method = "svr"

    def __init__(
        self,
        *,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | Literal["scale", "auto"] = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        centers: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.centers = centers
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `sample_weight` multiplies C for each sample."""
        self._start_fit()
        self._fit_function(X, y, sample_weight, C=encode_penalty(self.C), epsilon=self.epsilon, centers=self.centers)
        return self


class NuSVR(Regressor, _SingleFunctionMachine):
    """ν-support vector regression, with the parameters and attributes of `sklearn.svm.NuSVR`.

    `kernel` may also be an expression. `n_jobs` limits the threads, and is by default all cores.
    `shrinking` and `cache_size` have no effect.
    """

    _method = "nu-svr"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | Literal["scale", "auto"] = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `sample_weight` multiplies C for each sample."""
        self._start_fit()
        self._fit_function(X, y, sample_weight, C=encode_penalty(self.C), nu=self.nu)
        return self


class OneClassSVM(OutlierMixin, Predictor, _SingleFunctionMachine):
    """Novelty detection, with the parameters and attributes of `sklearn.svm.OneClassSVM`.

    `kernel` may also be an expression. `n_jobs` limits the threads, and is by default all cores.
    `shrinking` and `cache_size` have no effect.
    """

    _method = "one-class"

    def __init__(
        self,
        *,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | Literal["scale", "auto"] = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the region that the samples come from. `y` is ignored."""
        self._start_fit()
        self._fit_function(X, None, sample_weight, nu=self.nu)
        return self

    def _encode_target(self, y: Any, row_count: int) -> Message | None:
        return None if y is None else _arrays.encode_numbers(y, row_count)

    @property
    def offset_(self) -> np.ndarray:
        """The difference between `score_samples` and `decision_function`."""
        return -self.intercept_

    def predict(self, X: Any) -> np.ndarray:
        """Return 1 for each inlier and -1 for each outlier."""
        return self._compute(X, "predictions").astype(np.intp)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return a value for each sample, which is negative for an outlier."""
        return self._compute(X, "scores").ravel()

    def score_samples(self, X: Any) -> np.ndarray:
        """Return `decision_function` without its constant term."""
        scores: np.ndarray = self.decision_function(X) + self.offset_
        return scores
