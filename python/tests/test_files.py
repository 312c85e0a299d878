"""Pickles, and model files in both directions."""

import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from datasets import generate_classes, generate_table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mercer

ESTIMATORS = [
    mercer.SVC(C=3, gamma=0.25, break_ties=True),
    mercer.NuSVC(kernel="poly", degree=2, gamma=0.5, coef0=1, break_ties=True),
    mercer.SVR(kernel="linear", epsilon=0.3),
    mercer.NuSVR(kernel="rbf(gamma=0.1) + linear"),
    mercer.OneClassSVM(gamma=0.25, nu=0.2),
    mercer.KernelLogisticRegression(gamma=0.25, fit_intercept=False),
    mercer.KernelRidge(alpha=0.25, kernel="rbf", gamma=0.25),
    mercer.KernelPCA(2, kernel="rbf", gamma=0.25),
    mercer.AutoClassifier(),
    mercer.AutoRegressor(),
]


def apply_model(model, X):
    return model.transform(X) if isinstance(model, mercer.KernelPCA) else model.predict(X)


def read_predictions(output):
    return pd.read_csv(io.StringIO(output))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_copies_predict_the_same(estimator, tmp_path, run_command):
    X, y, new = generate_classes(3, 60)
    expected, path = apply_model(estimator.fit(X, y + 1), new), tmp_path / "modèle"
    estimator.save(path)
    loaded = mercer.load(path)
    assert (type(loaded), loaded.get_params()) == (type(estimator), estimator.get_params())
    for model in (
        loaded,
        pickle.loads(pickle.dumps(estimator)),
        pickle.loads(pickle.dumps(loaded)),
        copy.deepcopy(estimator),
    ):
        assert_array_equal(apply_model(model, new), expected, strict=True)
    np.save(tmp_path / "new.npy", new)
    output = run_command("predict", path, tmp_path / "new.npy")
    assert_allclose(read_predictions(output).to_numpy().reshape(expected.shape), expected, atol=1e-4)


def test_command_scores_a_model_of_a_frame(tmp_path, run_command):
    (table, price), (new, new_price) = generate_table(100), generate_table(30, seed=1)
    model = mercer.AutoRegressor().fit(table, price)
    model.save(tmp_path / "model")
    new.assign(price=new_price).to_csv(tmp_path / "new.csv", index=False)
    predictions = read_predictions(run_command("predict", tmp_path / "model", tmp_path / "new.csv"))
    assert_allclose(predictions.iloc[:, 0], model.predict(new), rtol=1e-4)
    assert "rmse" in run_command("evaluate", tmp_path / "model", tmp_path / "new.csv").lower()


@pytest.mark.parametrize(
    ("arguments", "expected_class"),
    [
        (["tune", "--target", "band", "--drop", "price"], mercer.AutoClassifier),
        (["train", "--target", "band", "--drop", "price", "--probability"], mercer.SVC),
        (["train", "--target", "price", "--drop", "band", "--method", "ridge"], mercer.KernelRidge),
        (["train", "--drop", "price,band", "--method", "one-class"], mercer.OneClassSVM),
        (["train", "--target", "price,band"], mercer.MultiTargetModel),
    ],
)
def test_load_predicts_a_frame_as_the_command_does(arguments, expected_class, tmp_path, run_command):
    table, price = generate_table(100)
    data, path = tmp_path / "table.csv", tmp_path / "model"
    table.assign(price=price, band=pd.qcut(price, 3, ["low", "middle", "high"])).to_csv(data, index=False)
    run_command(*arguments, data, "-o", path)
    model, expected = mercer.load(path), read_predictions(run_command("predict", path, data))
    assert type(model) is expected_class
    actual = pd.DataFrame(model.predict(table), columns=expected.columns).infer_objects()
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-4)


@pytest.mark.parametrize("file_format", ["mercer", "libsvm"])
def test_load_a_linear_model_of_a_sparse_file(file_format, tmp_path, run_command):
    X, y, new = generate_classes()
    data, path = tmp_path / "train.svm", tmp_path / "mercer"
    dump_svmlight_file(X, y, str(data), zero_based=False)
    run_command(
        "train", data, "--kernel", "linear", "--scale", "standard" if file_format == "mercer" else "none", "-o", path
    )
    if file_format == "libsvm":
        run_command("export", path, "--format", "libsvm", "-o", tmp_path / "libsvm")
    model = mercer.load(tmp_path / file_format)
    assert_allclose(new @ model.coef_.toarray()[0] + model.intercept_, model.decision_function(new), atol=1e-9)
    assert model.score(X, y) > 0.8


def test_several_targets_survive_a_file(tmp_path):
    X, _, new = generate_classes()
    model = mercer.KernelRidge(kernel="rbf").fit(X, X[:, :3] ** 2)
    model.save(tmp_path / "model")
    loaded = mercer.load(tmp_path / "model")
    assert_array_equal(loaded.predict(new), model.predict(new))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new), model.predict(new))
    assert_allclose(loaded.estimators_["y1"].predict(new), model.predict(new)[:, 1], atol=1e-4)


def test_file_errors(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        mercer.load(tmp_path / "absent")
    model = mercer.SVC().fit(*generate_classes()[:2])
    with pytest.raises(FileNotFoundError):
        model.save(tmp_path / "absent" / "model")
    model.save(tmp_path / "model")
    (tmp_path / "truncated").write_bytes((tmp_path / "model").read_bytes()[:-9])
    with pytest.raises(ValueError, match="truncated"):
        mercer.load(tmp_path / "truncated")


def test_parallel_grid_search_equals_the_serial_one():
    X, y, _ = generate_classes(3)
    pipeline, grid = make_pipeline(StandardScaler(), mercer.SVC()), {"svc__C": [0.01, 1], "svc__gamma": [0.1, 10]}
    serial, parallel = (GridSearchCV(pipeline, grid, cv=3, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert_array_equal(parallel.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])
    assert parallel.best_params_ == {"svc__C": 1, "svc__gamma": 0.1}
