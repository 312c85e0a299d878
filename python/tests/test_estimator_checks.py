import inspect

import pytest
import sklearn.decomposition
import sklearn.kernel_ridge
import sklearn.svm
from sklearn.utils.estimator_checks import estimator_checks_generator

import mercer

WEIGHT_CHECKS = ("check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data")
SCALE_GAMMA = dict.fromkeys(WEIGHT_CHECKS, 'gamma="scale" ignores the weights, and scikit-learn\'s class fails too')
OTHER_FOLDS = dict.fromkeys(WEIGHT_CHECKS, "repeated rows give other folds than weighted ones")

# docs/python.md lists these.
EXPECTED_FAILURES = {
    mercer.SVC: SCALE_GAMMA,
    mercer.NuSVC: SCALE_GAMMA | {"check_class_weight_classifiers": "class_weight has no effect, as in scikit-learn"},
    mercer.SVR: SCALE_GAMMA,
    mercer.NuSVR: SCALE_GAMMA,
    mercer.OneClassSVM: SCALE_GAMMA,
    mercer.KernelLogisticRegression: SCALE_GAMMA,
    mercer.AutoClassifier: OTHER_FOLDS,
    mercer.AutoRegressor: OTHER_FOLDS,
}

ESTIMATORS = [
    mercer.SVC(),
    mercer.SVC(kernel="precomputed"),
    mercer.NuSVC(),
    mercer.SVR(),
    mercer.NuSVR(),
    mercer.OneClassSVM(),
    mercer.KernelLogisticRegression(),
    mercer.KernelRidge(),
    mercer.KernelRidge(kernel="rbf"),
    mercer.KernelPCA(),
    mercer.AutoClassifier(),
    mercer.AutoRegressor(),
]


def generate_cases():
    for prototype in ESTIMATORS:
        for index, (estimator, check) in enumerate(estimator_checks_generator(prototype)):
            name = check.func.__name__
            if name == "check_array_api_input":  # It needs SCIPY_ARRAY_API, for estimators that take other arrays.
                continue
            reason = EXPECTED_FAILURES.get(type(estimator), {}).get(name)
            marks = [pytest.mark.xfail(reason=reason, strict=False)] if reason else []
            yield pytest.param(estimator, check, id=f"{prototype}-{index}-{name}", marks=marks)


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize(("estimator", "check"), list(generate_cases()))
def test_estimator_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "reference",
    [
        *(getattr(sklearn.svm, name) for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")),
        sklearn.kernel_ridge.KernelRidge,
        sklearn.decomposition.KernelPCA,
    ],
)
def test_signature_has_the_parameters_of_scikit_learn(reference):
    def list_parameters(estimator_class):
        return [(p.name, p.kind, p.default) for p in inspect.signature(estimator_class).parameters.values()]

    expected = list_parameters(reference)
    assert list_parameters(getattr(mercer, reference.__name__))[: len(expected)] == expected


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_every_parameter_is_validated(estimator):
    for name in estimator.get_params():
        with pytest.raises(ValueError, match=f"The '{name}' parameter of {type(estimator).__name__} must be"):
            sklearn.clone(estimator).set_params(**{name: 1j}).fit([[0.0], [1.0]], [0, 1])
