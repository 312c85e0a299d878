"""Opens a model file as a fitted estimator."""

from typing import Any

import numpy as np

from mercer._auto import AutoClassifier, AutoRegressor
from mercer._base import Classifier, Estimator
from mercer._kernel import KernelEstimator
from mercer._library import Message
from mercer._logistic import KernelLogisticRegression
from mercer._model import Model, PathLike, encode_path
from mercer._pca import KernelPCA
from mercer._ridge import KernelRidge
from mercer._svc import SVC, NuSVC
from mercer._svr import SVR, NuSVR, OneClassSVM

_CLASSES: dict[str, type[KernelEstimator]] = {
    estimator_class._method: estimator_class
    for estimator_class in (SVC, NuSVC, SVR, NuSVR, OneClassSVM, KernelLogisticRegression, KernelRidge, KernelPCA)
}


class MultiTargetModel(Estimator):
    """A model file with several targets or labels. Only `load` makes one.

    `estimators_` maps the name of each target to its own fitted estimator.
    """

    estimators_: dict[str, Any]

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> np.ndarray:
        """Return a column for each of `estimators_`. The targets share their kernel values."""
        reply = self._run_prediction(X, "predictions")
        columns = [
            estimator.classes_.take(reply[name]) if isinstance(estimator, Classifier) else reply[name]
            for name, estimator in self.estimators_.items()
        ]
        return np.column_stack(columns)


def _list_parameters(description: Message) -> Message:
    """Return the constructor parameters that a model records, for whichever class has them."""
    stored = description["parameters"]
    parameters = {name: stored[name] for name in ("nu", "epsilon") if name in stored}
    if "c" in stored:
        parameters |= {"C": stored["c"], "alpha": 0.5 / stored["c"]}
    if description["kernel_name"] in ("rbf", "poly", "sigmoid"):
        parameters |= {"kernel": description["kernel_name"]} | description["kernel_parameters"]
    else:
        parameters["kernel"] = description["kernel"]
    return parameters | {
        "n_components": stored.get("components"),
        "fit_intercept": not stored.get("no_bias"),
        "probability": description["has_probabilities"] or "deprecated",
        "break_ties": True,
        "centers": description["summary"].get("centers"),
    }


def _wrap_model(model: Model) -> Any:
    description = model.description
    estimator: Estimator = _CLASSES[description["method"]]()
    if description["search"] is not None and description["method"] in ("svr", "nu-svr", "ridge"):
        estimator = AutoRegressor()
    elif description["search"] is not None and description["classes"] and description["has_probabilities"]:
        estimator = AutoClassifier()
    else:
        accepted = estimator.get_params()
        estimator.set_params(
            **{name: value for name, value in _list_parameters(description).items() if name in accepted}
        )
    return estimator._adopt_model(model)


def load(path: PathLike) -> Any:
    """Return the fitted estimator of a model file of Mercer's or of LIBSVM's.

    The class follows the model's method, and is `AutoClassifier` or `AutoRegressor` for a model from a search. It
    predicts as the command does, with the preparation, the scaling and the threshold that the file has.
    """
    model = Model()
    model.create({"operation": "load", "path": encode_path(path)})
    if not (names := model.description["targets"]):
        return _wrap_model(model)
    estimator = MultiTargetModel()._adopt_model(model)
    estimator.estimators_ = {}
    for index, name in enumerate(names):
        target = Model()
        target.create({"operation": "select_target", "source": model.handle, "target_index": index})
        estimator.estimators_[name] = _wrap_model(target)
    return estimator
