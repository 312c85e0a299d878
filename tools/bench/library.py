"""Times LIBSVM's library, through ctypes, on rows that are already in memory."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from ctypes import CDLL, POINTER, Structure, byref, c_double, c_int, c_void_p
from itertools import islice
from typing import Any


class Node(Structure):
    _fields_ = [("index", c_int), ("value", c_double)]


class Problem(Structure):
    _fields_ = [("l", c_int), ("y", POINTER(c_double)), ("x", POINTER(POINTER(Node)))]


class Parameter(Structure):
    _fields_ = [
        ("svm_type", c_int), ("kernel_type", c_int), ("degree", c_int), ("gamma", c_double), ("coef0", c_double),
        ("cache_size", c_double), ("eps", c_double), ("C", c_double),
        ("nr_weight", c_int), ("weight_label", c_void_p), ("weight", c_void_p),
        ("nu", c_double), ("p", c_double), ("shrinking", c_int), ("probability", c_int),
    ]  # fmt: skip


def read(path: str, max_rows: int | None = None) -> tuple[list[float], list[Any]]:
    labels, rows = [], []
    with open(path) as file:
        for label, *entries in map(str.split, islice(file, max_rows)):
            nodes = [Node(int(index), float(value)) for index, value in (entry.split(":") for entry in entries)]
            labels.append(float(label))
            rows.append((Node * (len(nodes) + 1))(*nodes, Node(-1, 0)))
    return labels, rows


def measure_median_time(
    work: Callable[[], object], budget: float, cleanup: Callable[[Any], object] = lambda outcome: None
) -> float:
    times: list[float] = []
    while sum(times) < budget or (len(times) < 3 and sum(times) < 10 * budget):
        start = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - start)
        cleanup(outcome)
    return statistics.median_low(times)


def main(
    library: str, train: str, test: str, model: str, rows: int, budget: float, parameters: dict[str, float]
) -> None:
    """Fits a model unless it is given one, and times its predictions. It reads only so many rows of each file."""
    lib = CDLL(library)
    lib.svm_train.restype = lib.svm_load_model.restype = c_void_p
    lib.svm_predict.restype = c_double
    (y, x), (_, new) = read(train, rows), read(test, rows)
    fit = 0.0
    if model:
        handle = c_void_p(lib.svm_load_model(model.encode()))
    else:
        # LIBSVM flushes its messages, which -q would spare it. This C function takes a string and does nothing to it.
        lib.svm_set_print_string_function(CDLL(None).strlen)
        problem = Problem(len(y), (c_double * len(y))(*y), (POINTER(Node) * len(x))(*x))
        parameter = Parameter(kernel_type=2, cache_size=100, shrinking=1, **parameters)

        def fitted() -> c_void_p:
            return c_void_p(lib.svm_train(byref(problem), byref(parameter)))

        fit = measure_median_time(fitted, budget, lambda made: lib.svm_free_and_destroy_model(byref(made)))
        handle = fitted()

    def each_row(function: Callable[..., float], rows: list[Any]) -> list[float]:
        return [function(handle, row) for row in rows]

    # The same calls to a function that only returns a field give the cost of Python and ctypes, which isn't LIBSVM's.
    predict = measure_median_time(lambda: each_row(lib.svm_predict, new), budget)
    overhead = measure_median_time(lambda: each_row(lib.svm_get_nr_class, new), budget / 10)
    print(json.dumps({"fit": fit, "predict": predict - overhead, "predictions": each_row(lib.svm_predict, x)}))


main(**json.loads(sys.argv[1]))
