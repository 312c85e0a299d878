"""Times NumPy's eigh and scikit-learn's KernelPCA with the RBF kernel, and prints the eigenvalues beside the times."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import rbf_kernel


def measure_min_time(work: Callable[[], np.ndarray], runs: int, budget: float) -> dict[str, object]:
    times: list[float] = []
    while len(times) < runs and sum(times) < budget:
        start = time.perf_counter()
        eigenvalues = work()
        times.append(time.perf_counter() - start)
    return {"seconds": min(times), "eigenvalues": eigenvalues.tolist()}


def main(path: str, gamma: float, components: int, solvers: list[str], runs: int, budget: float) -> None:
    x = load_svmlight_file(path)[0].toarray()
    matrix: Any = None if components else rbf_kernel(x, gamma=gamma)

    def compute_eigenvalues(solver: str) -> Any:
        if solver == "eigh":
            return np.linalg.eigh(matrix).eigenvalues[::-1]
        return KernelPCA(components, kernel="rbf", gamma=gamma, eigen_solver=solver, random_state=0).fit(x).eigenvalues_

    print(json.dumps([measure_min_time(partial(compute_eigenvalues, solver), runs, budget) for solver in solvers]))


main(**json.loads(sys.argv[1]))
