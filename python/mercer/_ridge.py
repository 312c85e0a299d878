"""Kernel ridge regression."""

import sys
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin
from sklearn.utils.validation import check_array

from mercer import _arrays
from mercer._base import Regressor
from mercer._kernel import Kernel, PairwiseEstimator
from mercer._model import Model

# The solver needs a positive alpha. This one stands in for 0, and for a subnormal value.
_MIN_ALPHA = 1e-10


class KernelRidge(MultiOutputMixin, Regressor, PairwiseEstimator):
    """Kernel ridge regression, with the parameters and attributes of `sklearn.kernel_ridge.KernelRidge`.

    The solver is iterative, so the kernel matrix need not fit in memory. `tol` bounds the error of its optimality
    conditions in the unit of y, and 0 selects 0.00001 of the order of magnitude of y. `kernel` may also be an
    expression. `centers` limits the model to that many vectors, which makes the time linear in the rows.
    `n_jobs` limits the threads, and is by default all cores.
    """

    _method = "ridge"
    _has_target_axis = False

    def __init__(
        self,
        alpha: Any = 1,
        *,
        kernel: Kernel = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        tol: float = 0,
        centers: int | None = None,
        verbose: bool | int = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.tol = tol
        self.centers = centers
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to one target, or to each column of a two-dimensional `y`."""
        self._start_fit()
        self._check_target_given(y)
        X = self._validate_samples(X, reset=True)
        y = check_array(y, ensure_2d=False, dtype=None, ensure_all_finite=False, input_name="y")
        _arrays.check_length("y", y, X.shape[0])
        targets = _arrays.convert_numbers("y", y.reshape(len(y), -1).T)
        if np.size(self.alpha) not in (1, len(targets)):
            raise ValueError(f"alpha has {np.size(self.alpha)} values, but y has {len(targets)} targets.")
        alphas = np.broadcast_to(self.alpha, len(targets)).tolist()
        penalties = [0.5 / (alpha if alpha >= sys.float_info.min else _MIN_ALPHA) for alpha in alphas]
        request = self._build_fit_request(X, target_C=penalties, tolerance=self.tol, centers=self.centers)
        request |= {
            "target": {"values": targets},
            "weights": _arrays.encode_weights(sample_weight, len(y)),
            "seed": self._draw_seed(self.random_state),
        }
        self._model, reply = self._create_model(request)
        self.dual_coef_, self.X_fit_, self._has_target_axis = reply["dual_coef"].T.reshape(y.shape), X, y.ndim == 2
        return self

    def _adopt_model(self, model: Model) -> Self:
        super()._adopt_model(model)
        self.dual_coef_ = self._fetch_dual("dual_coef")[0]
        self.X_fit_ = self._fetch_matrix("get_vectors", is_sparse=not model.description["is_fixed"])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted values, with a column for each target if `y` was two-dimensional."""
        columns = list(self._run_prediction(X, "predictions").values())
        predictions: np.ndarray = np.column_stack(columns) if self._has_target_axis else columns[0]
        return predictions
