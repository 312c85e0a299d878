"""Times Mercer's Python package and sklearn.svm on the same arrays, and prints the median seconds as JSON."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.datasets import load_svmlight_files

import mercer


def measure_median_time[T](work: Callable[[], T], budget: float) -> tuple[float, T]:
    """Returns the median time of work, and its last result. Work that takes over ten budgets runs once."""
    times: list[float] = []
    while sum(times) < budget or (len(times) < 3 and sum(times) < 10 * budget):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median_low(times), result


def measure_estimator(
    estimator: Any, x: Any, y: np.ndarray, test_x: Any, budget: float
) -> tuple[dict[str, float], np.ndarray]:
    fit, _ = measure_median_time(lambda: estimator.fit(x, y), budget)
    predict, predictions = measure_median_time(lambda: estimator.predict(test_x), budget)
    return {"fit": fit, "predict": predict}, predictions


def main(
    train: str, test: str, is_dense: bool, class_name: str, parameters: dict[str, Any], budget: float, is_alone: bool
) -> None:
    x, y, test_x, _ = load_svmlight_files([train, test], zero_based=False)
    if is_dense:
        x, test_x = x.toarray(), test_x.toarray()
    else:  # sklearn.svm refuses 64-bit indices.
        for matrix in x, test_x:
            matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    reply: dict[str, object] = {}
    reply["mercer"], actual = measure_estimator(getattr(mercer, class_name)(**parameters), x, y, test_x, budget)
    if not is_alone:
        reply["sklearn"], expected = measure_estimator(getattr(svm, class_name)(**parameters), x, y, test_x, budget)
        reply["differing_share"] = float(np.mean(np.abs(actual - expected) > 10 * parameters["tol"]))
    print(json.dumps(reply))


main(**json.loads(sys.argv[1]))
