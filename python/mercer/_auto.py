"""The automatic search of `mercer tune`, on a raw data frame."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from mercer import _arrays
from mercer._base import Classifier, Predictor, Regressor
from mercer._frames import Frame
from mercer._library import Message

type Columns = Collection[str | int] | None

_ROLES = ("categories", "text", "keep", "drop")


class _AutoEstimator(Predictor):
    metric: str | None
    folds: int | None
    timeout: float | None
    centers: int | None
    time_column: str | int | None
    random_state: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _prepare_search(self, X: Any, sample_weight: Any, groups: Any) -> tuple[Message, int]:
        """Return the request of a search without its target, and the number of rows."""
        self._start_fit()
        search: Message = {"folds": self.folds, "seconds": self.timeout, "metric": self.metric}
        roles = {role: getattr(self, role) for role in _ROLES}
        roles["time_column"] = None if self.time_column is None else [self.time_column]
        if sparse.issparse(X):
            if given := [role for role, columns in roles.items() if columns is not None]:
                raise ValueError(f"The {given[0]!r} parameter needs a data frame or a dense array, but X is sparse.")
            X = self._validate_matrix(X, reset=True)
            request, row_count = {"matrix": _arrays.encode_matrix(X)}, X.shape[0]
        else:
            frame = Frame(X)
            self._takes_frames, self.n_features_in_ = True, len(frame.columns)
            self._discard_attributes("feature_names_in_")
            if frame.names is not None:
                self.feature_names_in_ = np.array(frame.names, dtype=object)
            search |= {role: frame.find_columns(role, columns) for role, columns in roles.items()}
            request, row_count = {"frame": frame.encode()}, frame.row_count
        if row_count == 1:
            raise ValueError("A search needs several samples, but X has 1 sample.")
        if groups is not None:
            search["groups"] = _arrays.encode_groups(groups, row_count)
        return request | {
            "operation": "tune",
            "search": search,
            "fit": {"centers": self.centers},
            "weights": _arrays.encode_weights(sample_weight, row_count),
            "seed": self._draw_seed(self.random_state),
        }, row_count

    def _run_search(self, request: Message, y: Any) -> None:
        if hasattr(self, "feature_names_in_"):
            name = getattr(y, "name", None)
            request["target"]["name"] = name if isinstance(name, str) and name else "label"
        self._model, _ = self._create_model(request)

    def _get_best_trial(self) -> Message:
        search = self._get_model().description["search"]
        if search["best"] < 0:
            raise AttributeError("No trial finished within the timeout, so the model has its default parameters.")
        trial: Message = search["trials"][search["best"]]
        return trial

    @property
    def metric_(self) -> str:
        """The name of the metric of `best_score_`."""
        return str(self._get_model().description["search"]["metric"])

    @property
    def best_score_(self) -> float:
        """The metric of the selected model on held-out rows. An error, such as RMSE, is not negated."""
        return float(self._get_best_trial()["score"])

    @property
    def best_params_(self) -> dict[str, Any]:
        """The selected method, its parameters, and the expression of its kernel."""
        description = self._get_model().description
        parameters = {"C" if name == "c" else name: value for name, value in description["parameters"].items()}
        return {"method": description["method"], "kernel": description["kernel"]} | parameters

    @property
    def feature_weights_(self) -> dict[str, float]:
        """The share of each column in the distances of the learned kernel, in descending order.

        It is empty if the search selected a plain RBF kernel.
        """
        return {column["name"]: column["share"] for column in self._get_model().description["column_weights"]}

    @property
    def feature_importances_(self) -> np.ndarray:
        """`feature_weights_` as an array, in the order of the columns of X."""
        if not (weights := self.feature_weights_):
            raise AttributeError("The search selected a kernel without feature weights: use permutation_importance.")
        description = self._model.description
        width = self.n_features_in_ if hasattr(self, "n_features_in_") else description["features"]
        names = description["columns"] or [f"x{number}" for number in range(1, width + 1)]
        return np.array([weights.get(name, 0.0) for name in names])


class AutoClassifier(Classifier, _AutoEstimator):
    """Prepares the columns of a raw table, learns a kernel, and fits the best classifier, as `mercer tune` does.

    X is a pandas, Polars or Arrow table, an array, or a sparse matrix. Columns may hold numbers, categories, text,
    dates and missing values.

    Parameters
    ----------
    metric : The name of the metric that the search optimizes, such as "auc". By default the target decides.
    folds : The number of folds. By default only as many of five are scored as the data needs.
    timeout : The seconds after which the search ends, and the best model so far is fitted.
    threshold : For two classes, a probability, "best", "recall=R" or "precision=P". It detects `classes_[1]`, or
        `classes_[0]` if that is a word with at most 40% of the rows, as "fraud" beside "ok" (not "no" beside "yes").
    time_column : The column that orders the rows, so that each fold is scored on later rows than it is fitted to.
    categories, text, keep, drop : Columns, by name or index, that are categories, free text, plain numbers or ignored.
    centers : The maximum number of vectors in the model. By default the number of rows decides.
    verbose : Whether to show the progress on standard error.
    random_state : The seed of the folds and the samples. None is seed 0.
    n_jobs : The maximum number of threads. The default is all cores.
    """

    def __init__(
        self,
        *,
        metric: str | None = None,
        folds: int | None = None,
        timeout: float | None = None,
        threshold: float | str | None = None,
        time_column: str | int | None = None,
        categories: Columns = None,
        text: Columns = None,
        keep: Columns = None,
        drop: Columns = None,
        centers: int | None = None,
        verbose: bool | int = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.folds = folds
        self.timeout = timeout
        self.threshold = threshold
        self.time_column = time_column
        self.categories = categories
        self.text = text
        self.keep = keep
        self.drop = drop
        self.centers = centers
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for the best model, and fit it to all rows. Rows with equal `groups` stay in one fold."""
        request, row_count = self._prepare_search(X, sample_weight, groups)
        _, request["target"] = self._encode_training_labels(y, request["weights"], row_count)
        request["search"]["threshold"] = None if self.threshold is None else str(self.threshold)
        self._run_search(request, y)
        return self


class AutoRegressor(Regressor, _AutoEstimator):
    """Prepares the columns of a raw table, learns a kernel, and fits the best regression, as `mercer tune` does.

    It takes the input and the parameters of `AutoClassifier`, except `threshold`, and has `predict_interval`.
    """

    def __init__(
        self,
        *,
        metric: str | None = None,
        folds: int | None = None,
        timeout: float | None = None,
        time_column: str | int | None = None,
        categories: Columns = None,
        text: Columns = None,
        keep: Columns = None,
        drop: Columns = None,
        centers: int | None = None,
        verbose: bool | int = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.folds = folds
        self.timeout = timeout
        self.time_column = time_column
        self.categories = categories
        self.text = text
        self.keep = keep
        self.drop = drop
        self.centers = centers
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _has_intervals(self) -> bool:
        return True

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for the best model, and fit it to all rows. Rows with equal `groups` stay in one fold."""
        request, row_count = self._prepare_search(X, sample_weight, groups)
        request["target"], request["search"]["is_regression"] = self._encode_target(y, row_count), True
        self._run_search(request, y)
        return self
