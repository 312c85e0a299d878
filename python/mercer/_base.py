"""What every estimator shares: validation, the fitted model, prediction and model files."""

import os
import sys
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from mercer import _arrays
from mercer._frames import Frame
from mercer._library import Message
from mercer._model import Model, PathLike, encode_path
from mercer._parameters import CONSTRAINTS, Constraint, check_parameter
from mercer._report import Report

_PACKAGE_DIRECTORY = os.path.dirname(__file__)


class _ProgressLine:
    """Shows the progress of a fit on one line of standard error."""

    def __init__(self, title: str) -> None:
        self._title, self._percent = title, -1

    def update(self, fraction: float) -> None:
        if (percent := int(100 * fraction)) != self._percent:
            self._percent = percent
            print(f"\r{self._title}: {percent:3}%", end="", file=sys.stderr, flush=True)


class Estimator(BaseEstimator):
    """The base class of Mercer's estimators."""

    _constraints: ClassVar[Mapping[str, tuple[Constraint, ...]]] = CONSTRAINTS
    _model: Model
    # A model from a file predicts by its own rule, as the command does.
    _is_loaded = False
    _takes_frames = False

    n_jobs: int | None
    verbose: bool | int = False
    n_features_in_: int

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def _get_model(self) -> Model:
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet: call 'fit' first.") from None

    def _discard_attributes(self, *names: str) -> None:
        for name in names:
            self.__dict__.pop(name, None)

    def _start_fit(self) -> None:
        """Validate the parameters, and discard the previous model so that a failed fit leaves none."""
        self._discard_attributes("_model", "_is_loaded", "_takes_frames")
        for name, value in vars(self).items():
            if name in self._constraints:
                check_parameter(self, name, value, self._constraints[name])

    def _check_target_given(self, y: Any) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")

    def _validate_matrix(self, X: Any, *, reset: bool) -> Any:
        """Return X as a float array or a CSR matrix. Go checks that its values are finite."""
        attributes = vars(self)
        if is_plain := _arrays.is_float_matrix(X) and "feature_names_in_" not in attributes:
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == attributes.get("n_features_in_"):
                return X
        # A plain array gets here with the wrong width, and scikit-learn reports a NaN before that.
        types = list(_arrays.FLOAT_TYPES)
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=types, ensure_all_finite=is_plain)

    def _get_thread_count(self) -> int:
        if self.n_jobs is not None:
            return self.n_jobs
        # joblib sets this variable in its workers, so that they share the cores.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return int(limit) if limit.isdecimal() else 0

    def _draw_seed(self, random_state: Any) -> int:
        """Return the seed of a fit. None is seed 0, so that every fit is reproducible."""
        if isinstance(random_state, np.random.RandomState):
            return int(random_state.randint(2**31 - 1))
        return int(random_state or 0)

    def _create_model(self, request: Message) -> tuple[Model, Message]:
        """Run the request of a fit, and return the model and the reply."""
        model, request["n_jobs"] = Model(), self._get_thread_count()
        if self.verbose:
            line = _ProgressLine(type(self).__name__)
            try:
                line.update(0)
                reply = model.create(request, line.update)
                line.update(1)
            finally:
                print(file=sys.stderr)
        else:
            reply = model.create(request)
        if "warning" in reply:
            message = f"{type(self).__name__}: {reply['warning']}"
            warnings.warn(message, ConvergenceWarning, skip_file_prefixes=(_PACKAGE_DIRECTORY,))
        return model, reply

    def _encode_input(self, X: Any) -> Message:
        """Return the part of a request that describes new samples."""
        if not self._takes_frames:
            return {"matrix": _arrays.encode_matrix(self._validate_matrix(X, reset=False))}
        frame = Frame(X)
        is_matched_by_name = frame.names is not None and hasattr(self, "feature_names_in_")
        if not is_matched_by_name and len(frame.columns) != self.n_features_in_:
            raise ValueError(
                f"X has {len(frame.columns)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return {"frame": frame.encode()}

    def _run_prediction(self, X: Any, output: str, **options: Any) -> Message:
        model = self._get_model()
        request = {"operation": "predict", "output": output, "n_jobs": self._get_thread_count()}
        return model.run(request | options | self._encode_input(X))

    def _compute(self, X: Any, output: str, **options: Any) -> np.ndarray:
        """Return one of the model's outputs for the samples X."""
        result: np.ndarray = self._run_prediction(X, output, **options)["result"]
        return result

    def _adopt_model(self, model: Model) -> Self:
        """Make this estimator the fitted one of a model from a file."""
        description = model.description
        self._model, self._is_loaded, self._takes_frames = model, True, bool(description["columns"])
        if self._takes_frames or description["is_fixed"]:
            self.n_features_in_ = len(description["columns"]) or description["features"]
        if description["has_header"]:
            self.feature_names_in_ = np.array(description["columns"], dtype=object)
        return self

    def save(self, path: PathLike) -> None:
        """Write the model file, which the `mercer` command, the Go API and `mercer.load` read.

        If writing fails, a file that was at `path` stays as it was.
        """
        self._get_model().run({"operation": "save", "path": encode_path(path)})


class Predictor(Estimator):
    """An estimator that predicts a class, a number or an outlier."""

    def _encode_target(self, y: Any, row_count: int) -> Message | None:
        """Return the description of the true target of a report."""
        self._check_target_given(y)
        return _arrays.encode_numbers(y, row_count)

    def report(self, X: Any, y: Any = None, *, sample_weight: Any = None, title: str | None = None) -> Report:
        """Return the page of `mercer report`: the scores on X and y, the errors, and the columns that matter."""
        model = self._get_model()
        if model.description["targets"]:
            raise ValueError("A report is for one target, but the model has several.")
        request = self._encode_input(X)
        row_count = request["frame"]["row_count"] if "frame" in request else request["matrix"]["shape"][0]
        request |= {
            "operation": "report",
            "target": self._encode_target(y, row_count),
            "weights": _arrays.encode_weights(sample_weight, row_count),
            "title": title or type(self).__name__,
            "n_jobs": self._get_thread_count(),
        }
        return Report(model.run(request)["content"].tobytes().decode())


class Classifier(ClassifierMixin, Predictor):
    """The base class of the classifiers."""

    classes_: np.ndarray

    def _has_probabilities(self) -> bool:
        return True

    def _encode_training_labels(self, y: Any, weights: np.ndarray | None, row_count: int) -> tuple[np.ndarray, Message]:
        """Set `classes_`, and return all the labels of y and its description."""
        self._check_target_given(y)
        labels, target = _arrays.encode_labels(y, row_count)
        self.classes_ = labels[_arrays.select_weighted_classes(labels, target, weights)]
        if len(self.classes_) == 1:
            raise ValueError(f"A classifier needs 2 classes with positive weight, but got 1 class: {self.classes_}.")
        return labels, target

    def _encode_target(self, y: Any, row_count: int) -> Message | None:
        self._check_target_given(y)
        return _arrays.encode_labels(y, row_count)[1]

    def _adopt_model(self, model: Model) -> Self:
        self.classes_ = _arrays.decode_labels(model.description["classes"])
        return super()._adopt_model(model)

    def _predict_classes(self, X: Any, **options: Any) -> np.ndarray:
        indices = self._compute(X, "predictions", **options)
        classes: np.ndarray = self.classes_[indices]
        return classes

    def predict(self, X: Any) -> np.ndarray:
        """Return the class of each sample."""
        return self._predict_classes(X)

    @available_if(lambda self: self._has_probabilities())
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of `classes_` for each sample."""
        return self._compute(X, "probabilities")

    @available_if(lambda self: self._has_probabilities())
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        logarithms: np.ndarray = np.log(self._compute(X, "probabilities"))
        return logarithms


class Regressor(RegressorMixin, Predictor):
    """The base class of the regressors."""

    def _has_intervals(self) -> bool:
        return self._is_loaded and bool(self._model.description["has_intervals"])

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted value of each sample."""
        return self._compute(X, "predictions")

    @available_if(lambda self: self._has_intervals())
    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Return the lower and upper bound of a conformal interval for each sample, with the shape (n_samples, 2).

        `level` is the probability that the interval of a new sample contains its target.
        """
        if not 0 < level < 1:
            raise ValueError(f"level must be in (0, 1), but is {level!r}.")
        return self._compute(X, "intervals", level=level)
