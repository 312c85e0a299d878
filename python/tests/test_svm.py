"""Compares the support vector machines with scikit-learn's."""

import numpy as np
import pytest
from datasets import describe_parameters, generate_classes, generate_regression, generate_weights
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

import mercer

TOLERANCE = 1e-7
KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "rbf", "gamma": "auto"},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "coef0": 1.5, "gamma": 0.2},
    {"kernel": "poly"},
    {"kernel": laplacian_kernel},
    {"kernel": "precomputed"},
]
each_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=describe_parameters)
each_variant = pytest.mark.parametrize("variant", ["plain", "weighted", "sparse"])


def convert_to_dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def fit_both(name, parameters, X, y, new, variant="plain"):
    """Return Mercer's estimator, scikit-learn's, and the new samples in the form that they take."""
    if parameters.get("kernel") == "precomputed":
        X, new = rbf_kernel(X), rbf_kernel(new, X)
    elif variant == "sparse":
        X, new = sparse.csr_array(X), sparse.csr_array(new)
    weights = generate_weights(len(y)) if variant == "weighted" else None
    actual, expected = (
        getattr(module, name)(tol=TOLERANCE, **parameters).fit(X, y, sample_weight=weights) for module in (mercer, svm)
    )
    return actual, expected, new


def assert_close(actual, expected):
    """Allow for LIBSVM's kernel cache, which has single precision."""
    assert type(actual) is type(expected)
    actual, expected = convert_to_dense(actual), convert_to_dense(expected)
    assert_allclose(actual, expected, rtol=0, atol=2e-3 * max(1, np.abs(expected).max(initial=0)), strict=True)


def assert_same_attributes(actual, expected):
    for name in ("support_", "n_support_"):
        assert_array_equal(getattr(actual, name), getattr(expected, name), strict=True)
    for name in ("support_vectors_", "dual_coef_", "intercept_"):
        assert_close(getattr(actual, name), getattr(expected, name))
    assert (actual.shape_fit_, actual.fit_status_) == (expected.shape_fit_, expected.fit_status_)
    assert np.shape(actual.n_iter_) == np.shape(expected.n_iter_)
    assert hasattr(actual, "coef_") == hasattr(expected, "coef_")
    if hasattr(expected, "coef_"):
        assert_close(actual.coef_, expected.coef_)
    assert [name for name in vars(expected) if name[-1] == "_" != name[0] and not hasattr(actual, name)] == []


# If nu times half the rows is whole, no support vector need be free, and the solution is not unique.
@each_kernel
@each_variant
@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize(("name", "parameters"), [("SVC", {"C": 2}), ("NuSVC", {"nu": 0.61})])
def test_classifier_matches_scikit_learn(name, parameters, class_count, variant, kernel):
    actual, expected, new = fit_both(name, parameters | kernel, *generate_classes(class_count), variant)
    assert_same_attributes(actual, expected)
    assert_array_equal(actual.predict(new), expected.predict(new), strict=True)
    for shape in ("ovr", "ovo"):
        actual.decision_function_shape = expected.decision_function_shape = shape
        assert_close(actual.decision_function(new), expected.decision_function(new))


@each_kernel
@each_variant
@pytest.mark.parametrize(("name", "parameters"), [("SVR", {"epsilon": 0.2}), ("NuSVR", {"nu": 0.4, "C": 0.5})])
def test_regressor_matches_scikit_learn(name, parameters, variant, kernel):
    actual, expected, new = fit_both(name, parameters | kernel, *generate_regression(), variant)
    assert_same_attributes(actual, expected)
    assert_close(actual.predict(new), expected.predict(new))


@each_kernel
@each_variant
def test_one_class_matches_scikit_learn(variant, kernel):
    X, y, new = generate_regression()
    actual, expected, new = fit_both("OneClassSVM", {"nu": 0.31} | kernel, np.abs(X), y, np.abs(new), variant)
    assert_same_attributes(actual, expected)
    assert_close(actual.offset_, expected.offset_)
    assert_close(actual.decision_function(new), expected.decision_function(new))
    assert_close(actual.score_samples(new), expected.score_samples(new))
    assert_array_equal(actual.predict(new), expected.predict(new), strict=True)


@pytest.mark.parametrize(
    "parameters",
    [
        {"class_weight": "balanced"},
        {"class_weight": {"b": 4, "c": 0.5}},
        {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.5},
    ],
    ids=str,
)
def test_text_labels_and_class_weights_match_scikit_learn(parameters):
    X, y, new = generate_classes(4)
    actual, expected, new = fit_both("SVC", parameters, X, np.array(list("cabc"))[y], new, "weighted")
    assert_same_attributes(actual, expected)
    assert_allclose(actual.class_weight_, expected.class_weight_)
    assert_array_equal(actual.predict(new), expected.predict(new), strict=True)


def test_ties_follow_break_ties():
    random = np.random.default_rng(0)
    X, y, new = random.normal(size=(150, 2)), np.arange(150) % 5, random.normal(size=(400, 2))
    predictions = []
    for break_ties in (False, True):
        actual, expected, _ = fit_both("SVC", {"break_ties": break_ties, "gamma": 1}, X, y, new)
        predictions.append(actual.predict(new))
        assert_array_equal(predictions[-1], expected.predict(new))
    assert (predictions[0] != predictions[1]).any()


@pytest.mark.filterwarnings("ignore:The `probability` parameter:FutureWarning")
@pytest.mark.parametrize("class_count", [2, 3])
def test_probabilities_are_near_scikit_learns(class_count):
    parameters = {"probability": True, "random_state": 0, "class_weight": {0: 5}}
    actual, expected, new = fit_both("SVC", parameters, *generate_classes(class_count, 600))
    assert np.abs(actual.predict_proba(new) - expected.predict_proba(new)).mean() < 0.02
    assert_array_equal(actual.predict(new), expected.predict(new))
    assert_close(actual.decision_function(new), expected.decision_function(new))
    assert not hasattr(mercer.SVC(), "predict_proba")


def test_infinite_penalty_gives_the_hard_margin():
    X, y, new = generate_classes()
    X[:, 0] += 10 * y
    actual, expected, _ = fit_both("SVC", {"C": np.inf, "kernel": "linear"}, X, y, new)
    assert_same_attributes(actual, expected)


def test_callable_kernel_takes_strings():
    def count_shared_letters(left, right):
        return [[len(set(a) & set(b)) for b in right] for a in left]

    model = mercer.SVC(kernel=count_shared_letters).fit(["abc", "abd", "xyz", "xyw"], [0, 0, 1, 1])
    assert model.predict(["ab", "zyx"]).tolist() == [0, 1]


def test_expression_equals_its_matrix():
    X, y, new = generate_classes(3)

    def compute_kernel(a, b):
        return rbf_kernel(a[:, :2], b[:, :2], gamma=0.3) + 0.5 * a @ b.T

    actual = mercer.SVC(kernel="rbf[1-2] + 0.5*linear", gamma=0.3, tol=TOLERANCE).fit(X, y)
    expected = svm.SVC(kernel=compute_kernel, tol=TOLERANCE).fit(X, y)
    assert_close(actual.decision_function(new), expected.decision_function(new))


@pytest.mark.parametrize("offset", [0, 1e8])
def test_scale_gamma_is_the_inverse_variance(offset):
    X, y, new = generate_classes()
    X, new = X + offset, new + offset
    actual, expected = mercer.SVC().fit(X, y), mercer.SVC(gamma=1 / (X.shape[1] * X.var())).fit(X, y)
    assert_allclose(actual.decision_function(new), expected.decision_function(new), atol=5e-3)


def test_centers_limit_the_vectors():
    X, y, _ = generate_classes(3, 600)
    model = mercer.SVC(centers=40, decision_function_shape="ovo").fit(X, y)
    assert len(model.support_) <= 40
    assert model.score(X, y) > mercer.SVC().fit(X, y).score(X, y) - 0.05
    kernel = rbf_kernel(X, X[model.support_], gamma=1 / (X.shape[1] * X.var()))
    assert_allclose(kernel @ model.dual_coef_.T + model.intercept_, model.decision_function(X), atol=1e-6)


def test_max_iter_warns():
    X, y, _ = generate_classes()
    with pytest.warns(ConvergenceWarning, match="limit of 3 iterations"):
        model = mercer.SVC(max_iter=3).fit(X, y)
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [3])


def test_zero_weights_drop_rows_and_classes():
    X, y, new = generate_classes(3)
    is_kept = y != 1
    weighted = mercer.SVC(gamma=0.2, class_weight={1: 3, 2: 2}).fit(X, y, sample_weight=is_kept)
    dropped = mercer.SVC(gamma=0.2, class_weight={2: 2}).fit(X[is_kept], y[is_kept])
    assert weighted.classes_.tolist() == [0, 2]
    assert_array_equal(weighted.support_, np.flatnonzero(is_kept)[dropped.support_])
    assert_array_equal(weighted.predict(new), dropped.predict(new))
