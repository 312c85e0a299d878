"""Kernel principal component analysis."""

from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from mercer._kernel import Kernel, PairwiseEstimator
from mercer._model import Model
from mercer._ridge import KernelRidge


class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PairwiseEstimator):
    """Kernel PCA, with the parameters, attributes and signs of `sklearn.decomposition.KernelPCA`.

    `kernel` may also be an expression. `centers` restricts the components to the span of that many samples, which
    makes the time linear in the rows. `n_jobs` limits the threads, and is by default all cores. There is one
    eigensolver, so `eigen_solver`, `max_iter` and `iterated_power` have no effect.
    """

    _method = "pca"

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: Kernel = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: Literal["auto", "dense", "arpack", "randomized"] = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | Literal["auto"] = "auto",
        remove_zero_eig: bool = False,
        random_state: int | np.random.RandomState | None = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
        centers: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs
        self.centers = centers
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components. `y` is ignored."""
        self._start_fit()
        self._discard_attributes("_inverse", "dual_coef_", "X_transformed_fit_")
        if self.fit_inverse_transform and (self.kernel == "precomputed" or sparse.issparse(X)):
            raise ValueError("fit_inverse_transform needs dense samples, and a kernel that is not precomputed.")
        X = self._validate_samples(X, reset=True)
        self.X_fit_ = X.copy() if self.copy_X else X
        self.gamma_ = 1 / X.shape[1] if self.gamma is None else self.gamma
        component_count = min(self.n_components or 0, X.shape[0])
        request = self._build_fit_request(
            self.X_fit_, components=component_count, tolerance=self.tol, centers=self.centers
        )
        self._model, _ = self._create_model(request | {"seed": self._draw_seed(self.random_state)})
        self._store_eigenvalues(X.dtype, removes_zeros=self.remove_zero_eig or self.n_components is None)
        if self.fit_inverse_transform:
            self._fit_inverse(X)
        return self

    def _store_eigenvalues(self, dtype: Any, *, removes_zeros: bool) -> None:
        eigenvalues = np.array(self._model.description["summary"]["eigenvalues"], dtype)
        self.eigenvalues_ = eigenvalues[eigenvalues > 0] if removes_zeros else eigenvalues

    def _fit_inverse(self, X: np.ndarray) -> None:
        """Learn the pre-image: kernel ridge regression from the components to the samples."""
        names = ("alpha", "kernel", "gamma", "degree", "coef0", "kernel_params", "centers", "random_state", "n_jobs")
        parameters = {name: getattr(self, name) for name in names}
        if self.kernel in ("poly", "polynomial", "rbf", "sigmoid", "laplacian"):
            parameters["gamma"] = self.gamma_
        self.X_transformed_fit_ = self._transform_training_samples()
        self._inverse = KernelRidge(**parameters).fit(self.X_transformed_fit_, X)
        self.dual_coef_ = self._inverse.dual_coef_

    def _adopt_model(self, model: Model) -> Self:
        super()._adopt_model(model)
        self._store_eigenvalues(np.float64, removes_zeros=False)
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    @property
    def eigenvectors_(self) -> np.ndarray:
        """The eigenvectors of the centered kernel matrix, as columns. A model on centers has none."""
        model = self._get_model()
        if "eigenvectors" not in model.attributes:
            try:
                vectors = model.run({"operation": "get_eigenvectors"})["values"]
            except ValueError as error:
                raise AttributeError(f"eigenvectors_ is not available: {error}") from error
            model.attributes["eigenvectors"] = vectors[: self._n_features_out].T.astype(self.eigenvalues_.dtype)
        eigenvectors: np.ndarray = model.attributes["eigenvectors"]
        return eigenvectors

    def _transform_training_samples(self) -> np.ndarray:
        if self.centers is None:
            components: np.ndarray = self.eigenvectors_ * np.sqrt(self.eigenvalues_)
            return components
        request = self._build_fit_request(self.X_fit_)
        request = {
            "operation": "predict",
            "output": "scores",
            "matrix": request["matrix"],
            "n_jobs": self._get_thread_count(),
        }
        scores: np.ndarray = self._model.run(request)["result"]
        return scores[:, : self._n_features_out].astype(self.eigenvalues_.dtype, copy=False)

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Find the components, and return those of the training samples."""
        return self.fit(X)._transform_training_samples()

    def transform(self, X: Any) -> np.ndarray:
        """Return the components of each sample."""
        components = self._compute(X, "scores")[:, : self._n_features_out]
        is_single = self.eigenvalues_.dtype == np.float32 and getattr(X, "dtype", np.float32) == np.float32
        return components.astype(np.float32) if is_single else components

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Return an approximate sample for each row of components. It needs `fit_inverse_transform`."""
        if not hasattr(self, "_inverse"):
            raise NotFittedError("inverse_transform needs a fit with fit_inverse_transform=True.")
        return self._inverse.predict(np.asarray(X))
