"""Converts matrices, targets and weights to the parts of a request, and replies to matrices."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_array, column_or_1d
lazy from sklearn.utils.multiclass import check_classification_targets

from mercer._library import Message

FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))


def is_float_matrix(X: object) -> bool:
    """Return whether X is a non-empty array that needs no conversion."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in FLOAT_TYPES


def make_contiguous(array: Any, dtype: Any = None) -> np.ndarray:
    """Return the array with the given type, aligned and in C order. It is copied only if necessary."""
    result = np.ascontiguousarray(array, dtype)
    return result if result.flags.aligned else result.copy()


def encode_matrix(X: Any) -> Message:
    """Describe a float array of any strides, or a CSR matrix. X is not modified."""
    if isinstance(X, np.ndarray):
        return {"shape": X.shape, "values": X if X.flags.aligned else X.copy()}
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return {
        "shape": X.shape,
        "values": make_contiguous(X.data),
        "indices": make_contiguous(X.indices),
        "indptr": make_contiguous(X.indptr),
    }


def convert_to_sparse(*arguments: Any, shape: tuple[int, int] | None = None) -> Any:
    """Return a CSR matrix of the class that scikit-learn is configured to return."""
    build = sparse.csr_array if get_config()["sparse_interface"] == "sparray" else sparse.csr_matrix
    return build(*arguments, shape=shape)


def decode_matrix(reply: Message, width: int) -> Any:
    """Return the dense or sparse matrix of a reply."""
    if "indptr" not in reply:
        return reply["values"]
    shape = (len(reply["indptr"]) - 1, width)
    return convert_to_sparse((reply["values"], reply["indices"], reply["indptr"]), shape=shape)


def check_length(name: str, values: np.ndarray, row_count: int) -> None:
    """Raise ValueError unless values has an entry for each row of X."""
    if len(values) != row_count:
        raise ValueError(f"X and {name} have inconsistent numbers of samples: [{row_count}, {len(values)}].")


def convert_column(name: str, values: Any, row_count: int) -> np.ndarray:
    """Return a one-dimensional array with an entry for each row of X."""
    if type(values) is not np.ndarray or values.ndim != 1:
        values = column_or_1d(values, input_name=name, warn=True)
    check_length(name, values, row_count)
    column: np.ndarray = values
    return column


def convert_numbers(name: str, values: np.ndarray) -> np.ndarray:
    """Return an array as contiguous float64, or raise ValueError unless its entries are finite numbers."""
    if values.dtype.kind in "cMm":
        raise ValueError(f"{name} must hold real numbers, but has the type {values.dtype}.")
    try:
        numbers = make_contiguous(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error
    if not np.isfinite(numbers).all():
        raise ValueError(f"Input {name} contains NaN or infinity.")
    return numbers


def encode_weights(sample_weight: Any, row_count: int) -> np.ndarray | None:
    """Return a weight for each row, or None."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(row_count, sample_weight)
    elif type(sample_weight) is not np.ndarray:
        sample_weight = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
    if sample_weight.shape != (row_count,):
        raise ValueError(f"sample_weight has the shape {sample_weight.shape}, but X has {row_count} rows.")
    weights = convert_numbers("sample_weight", sample_weight)
    if weights[index := weights.argmin()] < 0:
        raise ValueError(f"sample_weight[{index}] is {weights[index]}, but must not be negative.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero.")
    return weights


def encode_numbers(y: Any, row_count: int) -> Message:
    """Describe the target of a regression."""
    return {"values": convert_numbers("y", convert_column("y", y, row_count))}


def _check_labels(y: np.ndarray) -> None:
    """Raise ValueError unless y holds classes. The usual types need no call into scikit-learn."""
    if y.dtype.kind == "O":
        for index, label in enumerate(y):
            if label is None:
                raise ValueError(f"Unknown label type: y[{index}] is None.")
            if type(label) is not type(y[0]) and not isinstance(label, str):
                raise ValueError(f"Unknown label type: y[{index}] is {label!r}, but y[0] is {y[0]!r}.")
    if y.dtype.kind not in "biuU" and not (y.dtype.kind == "f" and (np.rint(y) == convert_numbers("y", y)).all()):
        check_classification_targets(y)


def encode_labels(y: Any, row_count: int) -> tuple[np.ndarray, Message]:
    """Return the sorted classes of y, and its description with the labels that the model file gets."""
    y = convert_column("y", y, row_count)
    _check_labels(y)
    classes, codes = np.unique(y, return_inverse=True)
    target: Message = {"values": codes.astype(np.float64)}
    labels = classes.tolist()
    if classes.dtype.kind == "b":
        target["names"] = [str(label).lower() for label in labels]
    elif isinstance(labels[0], str):
        target["names"] = labels
    elif classes.dtype.kind in "iuf" and all(float(label) == label for label in labels):
        target["numbers"] = labels
    else:  # A model file cannot hold the labels exactly, so it gets their indices.
        target["numbers"] = list(range(len(labels)))
    return classes, target


def select_weighted_classes(classes: np.ndarray, target: Message, weights: np.ndarray | None) -> np.ndarray:
    """Return the indices of the classes that a fit sees: those with a row of positive weight."""
    if weights is None:
        return np.arange(len(classes))
    return np.unique(target["values"][weights > 0]).astype(np.intp)


def decode_labels(labels: list[Any]) -> np.ndarray:
    """Return the classes of a model file: strings, integers if all are whole numbers, or floats."""
    if all(isinstance(label, str) for label in labels):
        return np.array(labels, dtype=object)
    return np.array(labels)


def encode_groups(groups: Any, row_count: int) -> np.ndarray:
    """Return a number for each row, which is equal for the rows of one group."""
    numbers: dict[Any, int] = {}
    labels = convert_column("groups", groups, row_count).tolist()
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int64)
