"""Times an estimator with scikit-learn's interface."""

import importlib
import json
import resource
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

MOST_DENSE_FEATURES = 2000


def convert(destination: str, train: str, test: str, precision: str) -> None:
    """Stores two files in LIBSVM's format as arrays that load quickly."""
    from sklearn.datasets import load_svmlight_files

    x, y, test_x, test_y = load_svmlight_files([train, test], dtype=precision)
    arrays = {"train_y": y, "test_y": test_y}
    for part, matrix in ("train", x), ("test", test_x):
        if matrix.shape[1] <= MOST_DENSE_FEATURES:
            arrays[part] = matrix.toarray()
        else:
            arrays[part + "_values"] = matrix.data
            arrays[part + "_columns"] = matrix.indices.astype(np.int32)
            arrays[part + "_starts"] = matrix.indptr.astype(np.int32)
            arrays[part + "_shape"] = matrix.shape
    with open(destination, "wb") as file:
        np.savez(file, **arrays)


def load(arrays: Mapping[str, np.ndarray], part: str) -> tuple[Any, np.ndarray]:
    if part in arrays:
        return arrays[part], arrays[part + "_y"]
    values, columns, starts, shape, y = (
        arrays[f"{part}_{name}"] for name in ("values", "columns", "starts", "shape", "y")
    )
    return sparse.csr_matrix((values, columns, starts), shape=shape), y


def measure_min_time(work: Callable[[], Any], runs: int, budget: float) -> tuple[float, Any]:
    """Returns the minimum time that work took, and what it returned."""
    times: list[float] = []
    while len(times) < runs and sum(times) < budget:
        outcome = None  # so that two are never in memory at once
        start = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - start)
    return min(times), outcome


def get_peak_memory() -> int:
    if sys.platform != "linux":
        return 0
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def nystroem_logistic(C: float, gamma: float, centers: int) -> Any:
    """Returns logistic regression on Nyström features, with enough iterations to reach its default tolerance."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    return make_pipeline(
        Nystroem(gamma=gamma, n_components=centers, random_state=0), LogisticRegression(C=C, max_iter=1000)
    )


def measure(source: str, request_text: str, runs_text: str, budget_text: str) -> None:
    """Prints the best times, and the score and peak memory that go with the best fit."""
    request, runs, budget = json.loads(request_text), int(runs_text), float(budget_text)
    estimator = getattr(importlib.import_module(request["module"]), request["class"])
    arrays = np.load(source)
    (x, y), (test_x, test_y) = load(arrays, "train"), load(arrays, "test")

    def attempt(**cache: int) -> dict[str, float]:
        fit, model = measure_min_time(lambda: estimator(**request["parameters"], **cache).fit(x, y), runs, budget)
        if request["module"].startswith("sklearnex") and not hasattr(model, "_onedal_estimator"):
            sys.exit("sklearnex handed the fit to scikit-learn, so this is not oneDAL's time")
        predict, guess = measure_min_time(lambda: model.predict(test_x), runs, budget)
        score = np.sqrt(np.mean((guess - test_y) ** 2)) if request["regression"] else np.mean(guess == test_y)
        # The caches grow from one attempt to the next, so the peak so far is this attempt's.
        return {"Fit": fit, "Predict": predict, "Score": float(score), "Peak": get_peak_memory()}

    attempts = [attempt(cache_size=size) for size in request["caches"]] or [attempt()]
    best = min(attempts, key=lambda a: a["Fit"])
    print(json.dumps(best | {"Predict": min(a["Predict"] for a in attempts)}))


def search(source: str, folds: str) -> None:
    """Prints the time and the scores of a search of LIBSVM's grid, on given folds."""
    from sklearn.datasets import load_svmlight_file
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.svm import SVC

    x, y = load_svmlight_file(source)
    x = x.toarray()
    grid = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(3, -16, -2)}
    # Like Mercer, it lets the margins decide a tie in the votes.
    searcher = GridSearchCV(SVC(break_ties=True), grid, cv=PredefinedSplit(np.loadtxt(folds, dtype=int)), n_jobs=-1)
    seconds, _ = measure_min_time(lambda: searcher.fit(x, y), 1, 1)
    results = zip(searcher.cv_results_["params"], searcher.cv_results_["mean_test_score"], strict=True)
    trials = [{"c": point["C"], "gamma": point["gamma"], "score": score} for point, score in results]
    print(json.dumps({"seconds": seconds, "best_score": searcher.best_score_, "trials": trials}))


COMMANDS: dict[str, Callable[..., None]] = {"convert": convert, "measure": measure, "search": search}
COMMANDS[sys.argv[1]](*sys.argv[2:])
