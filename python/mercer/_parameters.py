"""The valid values of each constructor parameter."""

import math
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

type Constraint = tuple[str, Callable[[Any], bool]]

# The built-in types come first, because a check against an abstract class is slow.
_REAL, _INTEGRAL = (float, int, Real), (int, Integral)
_MAX_INTEGER = 2**63 - 1


def _is_finite(value: Any) -> bool:
    return isinstance(value, _REAL) and type(value) is not bool and math.isfinite(value)


def _is_integer(value: Any) -> bool:
    return isinstance(value, _INTEGRAL) and type(value) is not bool


def _require_integer(minimum: int) -> Constraint:
    return f"an integer >= {minimum}", lambda value: _is_integer(value) and minimum <= int(value) <= _MAX_INTEGER


def _require_choice(*choices: str) -> Constraint:
    return " or ".join(map(repr, choices)), lambda value: isinstance(value, str) and value in choices


def _is_column_list(value: Any) -> bool:
    is_list = isinstance(value, Collection) and not isinstance(value, (str, bytes))
    return is_list and all(isinstance(column, str) or _is_integer(column) for column in value)


def _is_penalty(value: Any) -> bool:
    penalties = np.asarray(value)
    return (
        penalties.dtype.kind in "iuf" and penalties.ndim <= 1 and bool(np.all((penalties >= 0) & (penalties < np.inf)))
    )


NONE: Constraint = "None", lambda value: value is None
BOOLEAN: Constraint = "a boolean", lambda value: isinstance(value, (bool, np.bool))
STRING: Constraint = "a string", lambda value: isinstance(value, str)
FINITE: Constraint = "a finite number", _is_finite
POSITIVE: Constraint = "a finite number > 0", lambda value: _is_finite(value) and value > 0
NON_NEGATIVE: Constraint = "a finite number >= 0", lambda value: _is_finite(value) and value >= 0
DICTIONARY: Constraint = "a dict", lambda value: isinstance(value, dict)
COLUMNS: Constraint = "a list of column names or indices", _is_column_list

# A parameter must meet one of its constraints. An estimator overrides the entries whose meaning differs for it.
CONSTRAINTS: Mapping[str, tuple[Constraint, ...]] = {
    "C": (POSITIVE, ("infinity", lambda value: isinstance(value, _REAL) and value == math.inf)),
    "alpha": (NON_NEGATIVE, ("an array of those", _is_penalty)),
    "break_ties": (BOOLEAN,),
    "cache_size": (POSITIVE,),
    "categories": (NONE, COLUMNS),
    "centers": (NONE, _require_integer(1)),
    "class_weight": (NONE, _require_choice("balanced"), DICTIONARY),
    "coef0": (FINITE,),
    "copy_X": (BOOLEAN,),
    "decision_function_shape": (_require_choice("ovr", "ovo"),),
    "degree": (_require_integer(1),),
    "drop": (NONE, COLUMNS),
    "eigen_solver": (_require_choice("auto", "dense", "arpack", "randomized"),),
    "epsilon": (NON_NEGATIVE,),
    "fit_intercept": (BOOLEAN,),
    "fit_inverse_transform": (BOOLEAN,),
    "folds": (NONE, _require_integer(2)),
    "gamma": (_require_choice("scale", "auto"), POSITIVE),
    "iterated_power": (_require_choice("auto"), _require_integer(0)),
    "keep": (NONE, COLUMNS),
    "kernel": (STRING, ("a callable", callable)),
    "kernel_params": (NONE, DICTIONARY),
    "max_iter": (_require_integer(1), ("-1", lambda value: _is_integer(value) and value == -1)),
    "metric": (NONE, STRING),
    "n_components": (NONE, _require_integer(1)),
    "n_jobs": (
        NONE,
        ("a non-zero integer", lambda value: _is_integer(value) and 0 < abs(int(value)) < 2**31),
    ),
    "nu": (("a number in (0, 1]", lambda value: _is_finite(value) and 0 < value <= 1),),
    "probability": (_require_choice("deprecated"), BOOLEAN),
    "random_state": (
        NONE,
        _require_integer(0),
        ("a RandomState", lambda value: isinstance(value, np.random.RandomState)),
    ),
    "remove_zero_eig": (BOOLEAN,),
    "shrinking": (BOOLEAN,),
    "text": (NONE, COLUMNS),
    "threshold": (NONE, FINITE, STRING),
    "time_column": (NONE, STRING, _require_integer(0)),
    "timeout": (NONE, POSITIVE),
    "tol": (POSITIVE,),
    "verbose": (BOOLEAN, _require_integer(0)),
}

# The constraints of the estimators that take the kernels of sklearn.metrics.pairwise.
PAIRWISE_CONSTRAINTS: Mapping[str, tuple[Constraint, ...]] = {
    **CONSTRAINTS,
    "degree": (NON_NEGATIVE,),
    "gamma": (NONE, POSITIVE),
    "max_iter": (NONE, _require_integer(1)),
    "tol": (NON_NEGATIVE,),
}


def check_parameter(owner: object, name: str, value: object, constraints: tuple[Constraint, ...]) -> None:
    """Raise ValueError unless the value meets one of the constraints."""
    for _, is_met in constraints:
        if is_met(value):
            return
    expected = " or ".join(description for description, _ in constraints)
    raise ValueError(f"The {name!r} parameter of {type(owner).__name__} must be {expected}. Got {value!r} instead.")
