"""Times scikit-learn's SVC on a kernel that it lacks, with the rows in memory."""

import json
import statistics
import sys
import time
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import chi2_kernel, rbf_kernel
from sklearn.svm import SVC


def main(path: str, kernel: str, gamma: float) -> None:
    """Prints the median time of a fit, and its dual objective. A chi2 fit includes computing its matrix."""
    x, y = load_svmlight_file(path)
    x = x.toarray()
    matrix: Any = rbf_kernel(x, gamma=gamma) if kernel == "precomputed" else None
    times: list[float] = []
    while sum(times) < 0.5:
        start = time.perf_counter()
        if kernel == "chi2":
            matrix = chi2_kernel(x, gamma=gamma)
        model = SVC(kernel="precomputed").fit(matrix, y)
        times.append(time.perf_counter() - start)
    coef = model.dual_coef_[0]
    objective = coef @ matrix[np.ix_(model.support_, model.support_)] @ coef / 2 - np.abs(coef).sum()
    print(json.dumps({"seconds": statistics.median_low(times), "objective": objective}))


main(sys.argv[1], sys.argv[2], float(sys.argv[3]))
