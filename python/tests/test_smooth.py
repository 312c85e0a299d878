"""Compares ridge regression, logistic regression and kernel PCA with scikit-learn's."""

import pickle

import numpy as np
import pytest
from datasets import describe_parameters, generate_classes, generate_regression, generate_weights
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

import mercer


def compute_power_kernel(a, b, power):
    return (a @ b / 10 + 1) ** power


KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf"},
    {"kernel": "poly", "degree": 2, "gamma": 0.1},
    {"kernel": "cosine"},
    {"kernel": "precomputed"},
    {"kernel": compute_power_kernel, "kernel_params": {"power": 2}},
]
RIDGE_KERNELS = [*KERNELS, {"kernel": "laplacian"}, {"kernel": "chi2", "gamma": 0.5}, {"kernel": "poly", "degree": 1.5}]


def generate_input(kernel):
    X, y, new = generate_regression(80)
    X, new = np.abs(X), np.abs(new)
    return (rbf_kernel(X), y, rbf_kernel(new, X)) if kernel["kernel"] == "precomputed" else (X, y, new)


def assert_close(actual, expected, tolerance=1e-4):
    assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(), strict=True)


@pytest.mark.parametrize("kernel", RIDGE_KERNELS, ids=describe_parameters)
@pytest.mark.parametrize("variant", ["plain", "weighted", "column", "targets"])
def test_ridge_matches_scikit_learn(kernel, variant):
    X, y, new = generate_input(kernel)
    alpha, weights = 0.5, generate_weights(len(y)) if variant == "weighted" else None
    if variant == "column":
        y = y[:, None]
    elif variant == "targets":
        y, alpha = np.column_stack([y, y**2, -y]), np.array([0.5, 2, 0.5])
    actual, expected = (cls(alpha, **kernel).fit(X, y, weights) for cls in (mercer.KernelRidge, KernelRidge))
    assert_close(actual.predict(new), expected.predict(new))
    assert_close(actual.dual_coef_, expected.dual_coef_)
    assert_close(actual.X_fit_, expected.X_fit_)


@pytest.mark.filterwarnings("ignore:Singular matrix in solving dual problem")
@pytest.mark.parametrize("kernel", ["sigmoid", "additive_chi2", "poly", "precomputed"])
@pytest.mark.parametrize("variant", ["plain", "weighted", "targets"])
@pytest.mark.parametrize("row_count", [60, 300])
def test_ridge_with_an_indefinite_kernel_matches_scikit_learn(kernel, variant, row_count):
    X, y, new = generate_regression(row_count)
    X, new = np.abs(X), np.abs(new)
    X[1] = X[0]
    if kernel == "precomputed":
        X, new = (-euclidean_distances(rows, X) for rows in (X, new))
    weights = np.arange(row_count) % 4 / 2 if variant == "weighted" else None
    if variant == "targets":
        y = np.column_stack([y, y**2])
    actual, expected = (
        cls(0.1, kernel=kernel, coef0=-1).fit(X, y, weights) for cls in (mercer.KernelRidge, KernelRidge)
    )
    assert_close(actual.dual_coef_, expected.dual_coef_)
    assert_close(pickle.loads(pickle.dumps(actual)).predict(new), expected.predict(new))


def test_ridge_with_a_singular_system_gives_the_least_squares_solution():
    model = mercer.KernelRidge(1, kernel="precomputed").fit(np.diag([-1.0, -3, 1]), [5, 4, 6])
    assert_close(model.dual_coef_, np.array([0.0, -2, 3]), 1e-12)


def test_ridge_rejects_a_kernel_that_it_cannot_solve_for(run_script, monkeypatch):
    X, y, _ = generate_regression(300)
    with pytest.raises(ValueError, match="centers needs a positive semi-definite kernel"):
        mercer.KernelRidge(kernel="sigmoid", coef0=-1, centers=50).fit(X, y)
    matrix = rbf_kernel(X)
    matrix[17, 290] += 0.01
    with pytest.raises(ValueError, match=r"must be symmetric, but K\[17, 290\]"):
        mercer.KernelRidge(kernel="precomputed").fit(matrix, y)
    monkeypatch.setenv("GOMEMLIMIT", "128MiB")
    output = run_script("""
import numpy as np, mercer
X = np.random.default_rng(0).normal(size=(1500, 3))
try:
    mercer.KernelRidge(kernel="sigmoid", coef0=-1).fit(X, X[:, 0])
except ValueError as error:
    print(error)
""")
    assert "the kernel is indefinite" in output
    assert "a direct solve of 1500 rows needs 60 MB, and the limit is 32 MB" in output


@pytest.mark.parametrize("scale", [1, 1e5])
def test_linear_ridge_matches_the_primal_solution(scale):
    X, y, new = generate_regression()
    X[:, 0] *= scale
    weights = np.linalg.solve(X.T @ X + np.eye(6), X.T @ y)
    model = mercer.KernelRidge().fit(sparse.csr_array(X), y)
    assert_close(model.predict(X), X @ weights)
    assert_close(model.dual_coef_, y - X @ weights, 1e-3)
    assert model.predict(new).shape == (len(new),)


def test_ridge_without_a_penalty_interpolates():
    X, y, _ = generate_regression(40)
    assert_close(mercer.KernelRidge(alpha=0, kernel="rbf", gamma=1).fit(X, y).predict(X), y)


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("parameters", [{}, {"fit_intercept": False}, {"class_weight": {0: 3}}], ids=str)
def test_linear_logistic_regression_matches_scikit_learn(class_count, parameters):
    X, y, new = generate_classes(class_count)
    weights = generate_weights()
    actual = mercer.KernelLogisticRegression(kernel="linear", C=0.5, tol=1e-7, **parameters).fit(X, y, weights)
    expected = LogisticRegression(alpha=2, tol=1e-10, solver="newton-cg", **parameters).fit(X, y, weights)
    assert_close(actual.predict_proba(new), expected.predict_proba(new))
    assert_close(actual.decision_function(new), expected.decision_function(new))
    assert_close(actual.coef_, expected.coef_)
    assert (actual.predict(new) == expected.predict(new)).all()


def test_logistic_attributes_give_the_decision_function():
    X, y, new = generate_classes(3)
    model = mercer.KernelLogisticRegression(gamma=0.2).fit(X, y)
    scores = rbf_kernel(new, model.support_vectors_, gamma=0.2) @ model.dual_coef_.T + model.intercept_
    assert_close(scores, model.decision_function(new), 1e-9)


@pytest.mark.parametrize("kernel", KERNELS, ids=describe_parameters)
def test_pca_matches_scikit_learn(kernel):
    X, _, new = generate_input(kernel)
    actual, expected = mercer.KernelPCA(4, **kernel), KernelPCA(4, **kernel)
    assert_close(actual.fit_transform(X), expected.fit_transform(X))
    assert_close(actual.transform(new), expected.transform(new))
    for name in ("eigenvalues_", "eigenvectors_", "gamma_"):
        assert_close(getattr(actual, name), getattr(expected, name))
    assert_close(actual.X_fit_, X)
    assert actual.get_feature_names_out().tolist() == expected.get_feature_names_out().tolist()


@pytest.mark.parametrize(
    ("parameters", "width"),
    [({}, 6), ({"n_components": 9}, 9), ({"n_components": 9, "remove_zero_eig": True}, 6), ({"n_components": 500}, 80)],
)
def test_pca_handles_components_past_the_rank(parameters, width):
    X, _, new = generate_regression(80)
    model = mercer.KernelPCA(**parameters)
    assert model.fit_transform(sparse.csr_array(X)).shape == (80, width)
    assert_close(model.transform(new)[:, :6], KernelPCA(6).fit(X).transform(new))
    assert not model.transform(new)[:, 6:].any()


def test_pca_inverse_matches_scikit_learn():
    X, _, new = generate_regression(80)
    actual, expected = (
        cls(3, kernel="rbf", alpha=0.1, fit_inverse_transform=True).fit(X) for cls in (mercer.KernelPCA, KernelPCA)
    )
    components = expected.transform(new)
    assert_close(actual.inverse_transform(components), expected.inverse_transform(components), 1e-3)
    assert_close(actual.dual_coef_, expected.dual_coef_, 1e-3)


def test_pca_on_centers_approximates_the_exact_fit():
    X, _, _ = generate_regression(400)
    model = mercer.KernelPCA(2, kernel="rbf", gamma=0.02, centers=150)
    components = model.fit_transform(X)
    assert_close(components, model.transform(X), 1e-9)
    assert_close(np.abs(components), np.abs(KernelPCA(2, kernel="rbf", gamma=0.02).fit_transform(X)), 0.02)
    assert not hasattr(model, "eigenvectors_")
