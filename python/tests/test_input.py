import tracemalloc

import numpy as np
import pandas as pd
import pytest
from datasets import generate_classes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import clone

import mercer


def make_unaligned(X):
    unaligned = np.frombuffer(b"\0" + X.tobytes(), np.float64, offset=1).reshape(X.shape)
    assert not unaligned.flags.aligned
    return unaligned


def make_noncanonical(X):
    """Return a CSR matrix that lists each entry twice, as two halves, in descending order of columns."""
    columns = np.tile(np.repeat(np.arange(X.shape[1])[::-1], 2), len(X))
    values = np.repeat(X[:, ::-1].ravel() / 2, 2)
    return sparse.csr_array((values, columns, np.arange(len(X) + 1) * 2 * X.shape[1]), shape=X.shape)


def make_wide_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


CONVERSIONS = {
    "float32": lambda X: X.astype(np.float32),
    "fortran": np.asfortranarray,
    "fortran-float32": lambda X: np.asfortranarray(X, np.float32),
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "column-range": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "big-endian": lambda X: X.astype(">f8"),
    "unaligned": make_unaligned,
    "integer": lambda X: X.astype(np.int16),
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "csr-matrix": sparse.csr_matrix,
    "csr-float32": lambda X: sparse.csr_array(X, dtype=np.float32),
    "csr-int64": make_wide_indices,
    "csr-noncanonical": make_noncanonical,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
}


@pytest.mark.parametrize("name", CONVERSIONS)
def test_storage_does_not_change_the_model(name):
    X, y, _ = generate_classes(3)
    X = np.rint(10 * np.hstack([X, X**2, -X, X[::-1]]))  # wider than a tile of the conversion
    X[5] = 0
    expected = mercer.SVC(tol=1e-9, decision_function_shape="ovo").fit(X, y).decision_function(X)
    converted = CONVERSIONS[name](X)
    model = mercer.SVC(tol=1e-9, decision_function_shape="ovo").fit(converted, y)
    assert_allclose(model.decision_function(converted), expected, atol=1e-6)
    assert_allclose(model.decision_function(X), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["float32", "fortran", "fortran-float32", "csr-matrix", "csr-float32"])
def test_python_does_not_copy_the_samples(name):
    X = np.random.default_rng(0).normal(size=(200, 2000))
    converted, y = CONVERSIONS[name](X), np.arange(200) % 2
    mercer.SVC().fit(converted, y)
    tracemalloc.start()
    mercer.SVC().fit(converted, y).predict(converted)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.size


@pytest.mark.parametrize("convert", [np.array, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(
    "estimator", [mercer.SVC(), mercer.KernelRidge(kernel="rbf"), mercer.AutoClassifier()], ids=str
)
def test_model_does_not_refer_to_the_training_samples(estimator, convert):
    X, y, new = generate_classes(row_count=40)
    samples = convert(X)
    model = estimator.fit(samples, y)
    expected = clone(estimator).fit(convert(X), y).predict(new)
    (samples.data if sparse.issparse(samples) else samples)[:] = np.nan
    mercer.SVC().fit(convert(-X), y)  # It reuses the buffer of the conversion.
    assert_array_equal(model.predict(new), expected)


def test_sparse_input_is_not_modified():
    X, y, _ = generate_classes()
    matrix = make_noncanonical(X)
    mercer.SVC().fit(matrix, y)
    assert_array_equal(matrix.indices, make_noncanonical(X).indices)


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        ["b", "é"],
        np.array(["x", "y"], object),
        [-1.0, 7.0],
        [2**62 + 1, 2**62 + 2],
        np.array([3, 200], np.uint8),
        np.array([3, 200], np.longdouble),
    ],
    ids=str,
)
def test_labels_keep_their_type(labels):
    X, y, _ = generate_classes()
    labels = np.asarray(labels)
    assert_array_equal(
        mercer.SVC().fit(X, labels[y]).predict(X), labels[mercer.SVC().fit(X, y).predict(X)], strict=True
    )


@pytest.mark.parametrize("convert", [np.array, np.float32, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_error_locates_a_value_that_is_not_finite(convert, value):
    X, y, _ = generate_classes()
    model = mercer.SVC().fit(X, y)
    X[7, 2] = value
    for operation in (model.predict, model.decision_function, lambda samples: model.fit(samples, y)):
        with pytest.raises(ValueError, match=r"X\[7, 2\] is (NaN|-Inf)"):
            operation(convert(X))
    assert not hasattr(model, "support_")


@pytest.mark.parametrize("position", [(0, 0), (250, 599), (599, 300)])
def test_every_value_of_a_precomputed_kernel_is_checked(position):
    matrix, y = np.eye(600), np.arange(600) % 2
    model = mercer.SVC(kernel="precomputed").fit(matrix, y)
    matrix[position] = 1e200  # Its square overflows, but it is valid.
    model.predict(matrix)
    matrix[position] = np.nan
    for operation in (model.predict, lambda samples: model.fit(samples, y)):
        with pytest.raises(ValueError, match=rf"X\[{position[0]}, {position[1]}\] is NaN"):
            operation(matrix)


def set_index(X, index):
    matrix = sparse.csr_array(X)
    matrix.indices[-1] = index
    return matrix


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda X, y: mercer.SVC().fit(X, y[1:]), "inconsistent numbers of samples"),
        (lambda X, y: mercer.SVC().fit(X, y * 0), "1 class"),
        (lambda X, y: mercer.SVC().fit(X, y + 0.5), "Unknown label type"),
        (lambda X, y: mercer.SVC().fit(X, ["a", None] * 60), r"y\[1\] is None"),
        (lambda X, y: mercer.SVC().fit(X, pd.Series(["a", None] * 60)), r"y\[1\] is nan"),
        (lambda X, y: mercer.SVC().fit(X, y, sample_weight=1 - 2 * y), r"sample_weight\[1\] is -1"),
        (lambda X, y: mercer.SVC().fit(X, y, sample_weight=0 * y), "sample_weight is zero"),
        (lambda X, y: mercer.SVC(class_weight={0: 0}).fit(X, y), "class_weight must be finite and positive"),
        (lambda X, y: mercer.SVC().fit(X, ["a", "\udc80"] * 60), "surrogates not allowed"),
        (lambda X, y: mercer.SVC(max_iter=True).fit(X, y), "'max_iter' parameter of SVC must be an integer"),
        (lambda X, y: mercer.SVC(kernel="rbff").fit(X, y), 'there is no kernel "rbff"'),
        (lambda X, y: mercer.SVC(kernel="precomputed").fit(X, y), "square matrix"),
        (lambda X, y: mercer.SVC(kernel=lambda a, b: a).fit(X, y), "The kernel returned a matrix of the shape"),
        (lambda X, y: mercer.SVC().fit(X * 1e200, y), 'gamma="scale" is out of range'),
        (lambda X, y: mercer.SVC().fit(set_index(X, 6), y), "X.indices must be from 0 to 5"),
        (lambda X, y: mercer.SVC().fit(X, y).predict(X[:, :5]), "X has 5 features, but SVC is expecting 6"),
        (lambda X, y: mercer.SVC(centers=10**6).fit(X, y), "number of centers"),
        (lambda X, y: mercer.NuSVC(nu=0.9).fit(X, np.arange(120) < 10), "infeasible"),
        (lambda X, y: mercer.SVR().fit(X, ["a"] * 120), "y must hold numbers"),
        (lambda X, y: mercer.KernelRidge([1, 2]).fit(X, y), "alpha has 2 values, but y has 1"),
    ],
)
def test_bad_input_raises_value_error(fit, message):
    X, y, _ = generate_classes()
    with pytest.raises(ValueError, match=message):
        fit(X, y)
