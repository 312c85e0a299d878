"""The base classes of the estimators that take a kernel, for scikit-learn's two conventions."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
lazy from sklearn.metrics.pairwise import pairwise_kernels
lazy from sklearn.utils.class_weight import compute_class_weight

from mercer import _arrays
from mercer._base import Classifier, Estimator
from mercer._library import Message
from mercer._model import Model
from mercer._parameters import PAIRWISE_CONSTRAINTS

type Kernel = str | Callable[..., Any]

# Infinity is not a valid C in Go. No coefficient of a separable problem reaches this bound.
_HARD_MARGIN_C = 1e30

# The expression of each kernel that takes the estimator's gamma, degree and coef0.
_EXPRESSIONS = {
    "poly": "poly(degree={degree}, coef0={coef0!r})",
    "polynomial": "poly(degree={degree}, coef0={coef0!r})",
    "rbf": "rbf",
    "sigmoid": "sigmoid(coef0={coef0!r})",
    "laplacian": "manhattan",
}


def encode_penalty(C: float) -> float:
    """Return the finite C of a fit."""
    return _HARD_MARGIN_C if math.inf == C else C


class KernelEstimator(Estimator):
    """An estimator with the parameters `kernel`, `gamma`, `degree` and `coef0`."""

    _method: ClassVar[str]

    kernel: Kernel
    gamma: float | str | None
    degree: float
    coef0: float
    # The training samples, if Python computes the kernel values.
    _kernel_samples: Any = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags

    def _is_computed_in_python(self) -> bool:
        return callable(self.kernel)

    def _compute_kernel(self, X: Any, training_samples: Any) -> Any:
        """Return the kernel matrix between two sets of samples, under a kernel that Go does not have."""
        raise NotImplementedError

    def _validate_samples(self, X: Any, *, reset: bool) -> Any:
        return self._validate_matrix(X, reset=reset)

    def _encode_kernel_values(self, X: Any, training_samples: Any) -> Message:
        values = self._compute_kernel(X, training_samples)
        values = _arrays.make_contiguous(values.toarray() if sparse.issparse(values) else values, np.float64)
        expected = tuple(
            np.shape(samples)[0] if hasattr(samples, "shape") else len(samples) for samples in (X, training_samples)
        )
        if values.shape != expected or values.size == 0:
            raise ValueError(f"The kernel returned a matrix of the shape {values.shape}, expected {expected}.")
        return _arrays.encode_matrix(values)

    def _build_fit_request(self, X: Any, **options: Any) -> Message:
        """Return the request that fits validated samples, without a target."""
        self._kernel_samples = None
        if self._is_computed_in_python():
            self._kernel_samples, options["kernel"] = X, "precomputed"
            matrix = self._encode_kernel_values(X, X)
        else:
            options |= self._encode_kernel(X.shape[1])
            matrix = _arrays.encode_matrix(X.toarray() if self.kernel == "precomputed" and sparse.issparse(X) else X)
        return {"operation": "fit", "matrix": matrix, "fit": {"method": self._method} | options}

    def _encode_kernel(self, feature_count: int) -> Message:
        name, options = str(self.kernel), dict[str, Any]()
        if name in _EXPRESSIONS:
            options["kernel"] = _EXPRESSIONS[name].format(degree=int(self.degree), coef0=float(self.coef0))
        else:
            options["kernel"] = name
        if self.gamma == "scale":
            options["scales_gamma"] = name in _EXPRESSIONS
        elif self.gamma == "auto" or (self.gamma is None and name in _EXPRESSIONS):
            options["gamma"] = 1 / feature_count
        elif self.gamma is None and name == "chi2":
            options["gamma"] = 1
        else:
            options["gamma"] = self.gamma
        return options

    def _encode_input(self, X: Any) -> Message:
        if self._kernel_samples is None:
            return super()._encode_input(X)
        return {"matrix": self._encode_kernel_values(self._validate_samples(X, reset=False), self._kernel_samples)}

    def _get_vector_width(self) -> int:
        description = self._get_model().description
        return max(description["features"], 0 if self._takes_frames else getattr(self, "n_features_in_", 0))

    def _fetch_matrix(self, operation: str, *, is_sparse: bool) -> Any:
        """Return the read-only matrix that an operation copies from the model, once."""
        model = self._get_model()
        if operation not in model.attributes:
            width = self._get_vector_width()
            reply = model.run({"operation": operation, "width": width, "sparse": is_sparse})
            reply["values"].flags.writeable = False
            model.attributes[operation] = _arrays.decode_matrix(reply, width)
        return model.attributes[operation]

    def _fetch_dual(self, name: str) -> np.ndarray:
        """Return one of the read-only arrays of the dual solution."""
        model = self._get_model()
        if "dual" not in model.attributes:
            model.attributes["dual"] = model.run({"operation": "get_dual"})
        if name not in model.attributes["dual"]:
            raise AttributeError("The model does not record the training rows of its vectors.")
        array: np.ndarray = model.attributes["dual"][name]
        array.flags.writeable = False
        return array


class DualEstimator(KernelEstimator):
    """An estimator with the kernels and the attributes of `sklearn.svm`."""

    tol: float
    _is_sparse = False

    def _validate_samples(self, X: Any, *, reset: bool) -> Any:
        # A callable may take samples of any type, such as strings.
        return X if callable(self.kernel) else self._validate_matrix(X, reset=reset)

    def _compute_kernel(self, X: Any, training_samples: Any) -> Any:
        assert callable(self.kernel)
        return self.kernel(X, training_samples)

    def _prepare_fit(self, X: Any, sample_weight: Any, **options: Any) -> tuple[Message, int]:
        """Return the request of a fit without its target, and the number of rows."""
        X = self._validate_samples(X, reset=True)
        request = self._build_fit_request(X, tolerance=self.tol, **options)
        row_count = request["matrix"]["shape"][0]
        request["weights"] = _arrays.encode_weights(sample_weight, row_count)
        self.shape_fit_ = X.shape if hasattr(X, "shape") else (row_count,)
        self._is_sparse = "indptr" in request["matrix"]
        return request, row_count

    def _finish_fit(self, request: Message) -> None:
        self._model, reply = self._create_model(request)
        self.fit_status_ = int("warning" in reply)

    def _adopt_model(self, model: Model) -> Any:
        description = model.description
        self._is_sparse = not description["is_fixed"]
        self.fit_status_ = int(not description["summary"]["converged"])
        return super()._adopt_model(model)

    def _list_iteration_counts(self) -> list[int]:
        return [problem["iterations"] for problem in self._get_model().description["summary"].get("problems", ())]

    @property
    def support_(self) -> np.ndarray:
        """The training row of each support vector."""
        return self._fetch_dual("support").astype(np.int32)

    @property
    def n_support_(self) -> np.ndarray:
        """The number of support vectors of each class, or one total if they do not belong to classes."""
        return self._fetch_dual("n_support").astype(np.int32)

    @property
    def support_vectors_(self) -> Any:
        """The support vectors. It is empty under a precomputed or callable kernel."""
        if self._get_model().description["kernel"] == "precomputed":
            return np.empty((0, 0))
        return self._fetch_matrix("get_vectors", is_sparse=self._is_sparse)

    @property
    def dual_coef_(self) -> Any:
        """The coefficients of the support vectors in the decision functions."""
        coefficients = self._fetch_dual("dual_coef")
        return _arrays.convert_to_sparse(coefficients) if self._is_sparse else coefficients

    @property
    def intercept_(self) -> np.ndarray:
        """The constant term of each decision function."""
        return self._fetch_dual("intercept")

    @property
    def coef_(self) -> Any:
        """The weights of the features in each decision function, under the linear kernel."""
        if self._get_model().description["kernel"] != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        try:
            return self._fetch_matrix("get_hyperplanes", is_sparse=self._is_sparse)
        except ValueError as error:  # The scaling of a model from a file may not be affine.
            raise AttributeError(f"coef_ is not available: {error}") from error


class DualClassifier(Classifier, DualEstimator):
    """A classifier with `class_weight`."""

    class_weight: dict[Any, float] | str | None
    random_state: Any

    def _prepare_classification(self, X: Any, y: Any, sample_weight: Any, **options: Any) -> Message:
        """Return the request of a fit, and set `classes_` and `class_weight_`."""
        request, row_count = self._prepare_fit(X, sample_weight, **options)
        labels, target = self._encode_training_labels(y, request["weights"], row_count)
        factors = np.ones(len(labels))
        if self.class_weight is not None:
            row_labels = labels[target["values"].astype(np.intp)]
            factors = compute_class_weight(self.class_weight, classes=labels, y=row_labels)
            if not ((factors > 0) & (factors < np.inf)).all():
                raise ValueError(f"class_weight must be finite and positive, but is {self.class_weight!r}.")
            request["fit"]["class_weights"] = factors.tolist()
        self.class_weight_ = factors[labels.searchsorted(self.classes_)]
        return request | {"target": target, "seed": self._draw_seed(self.random_state)}

    @property
    def n_iter_(self) -> np.ndarray:
        """The number of iterations of each optimization."""
        return np.array(self._list_iteration_counts(), np.int32)


class PairwiseEstimator(KernelEstimator):
    """An estimator with the kernels of `sklearn.metrics.pairwise`, where a callable takes two samples."""

    _constraints = PAIRWISE_CONSTRAINTS

    kernel_params: dict[str, Any] | None

    def _is_computed_in_python(self) -> bool:
        if self.kernel in ("poly", "polynomial"):
            return self.degree < 1 or self.degree % 1 != 0
        return callable(self.kernel) or self.kernel == "additive_chi2"

    def _compute_kernel(self, X: Any, training_samples: Any) -> Any:
        parameters = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        if callable(self.kernel):
            parameters = self.kernel_params or {}
        return pairwise_kernels(X, training_samples, metric=self.kernel, filter_params=True, **parameters)
