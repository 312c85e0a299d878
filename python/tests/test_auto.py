import datetime
import decimal
import html
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from datasets import generate_table
from numpy.testing import assert_allclose, assert_array_equal

import mercer


def convert_to_polars(table):
    columns = {name: column.astype(object).where(column.notna(), None).tolist() for name, column in table.items()}
    return pl.DataFrame(columns).with_columns(pl.col("district").cast(pl.String).cast(pl.Categorical))


@pytest.fixture(scope="module")
def regressor():
    return mercer.AutoRegressor().fit(*generate_table())


def read_column_uses(model, path, run_command):
    model.save(path)
    return {c["name"]: c["use"] for c in json.loads(run_command("inspect", path, "--json"))["preparation"]["columns"]}


def test_regressor_learns_the_columns_that_matter(regressor):
    new, price = generate_table(seed=1)
    assert regressor.score(new, price) > 0.95
    assert set(list(regressor.feature_weights_)[:2]) == {"area", "district"}
    assert regressor.feature_importances_[:2].sum() > 0.8
    assert regressor.feature_importances_.sum() == pytest.approx(1)
    assert (regressor.metric_, regressor.best_score_) == ("rmse", pytest.approx(5, abs=3))
    assert regressor.best_params_["C"] > 0


def test_intervals_cover_their_level(regressor):
    new, price = generate_table(1000, seed=1)
    lower, upper = regressor.predict_interval(new, level=0.8).T
    assert ((lower <= price) & (price <= upper)).mean() == pytest.approx(0.8, abs=0.08)
    with pytest.raises(ValueError, match="level"):
        regressor.predict_interval(new, level=90)


def test_columns_are_matched_by_name(regressor):
    new, _ = generate_table(20, seed=1)
    assert_array_equal(regressor.predict(new.assign(extra=1).iloc[:, ::-1]), regressor.predict(new))
    with pytest.raises(ValueError, match='"area"'):
        regressor.predict(new.drop(columns="area"))
    with pytest.raises(ValueError, match=r'row of X at index 3: .*"large"'):
        regressor.predict(new.assign(area=[1, 2, 3, "large"] * 5))


def test_labels_that_are_not_strings_are_names_too():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))
    model = mercer.AutoRegressor().fit(table, table[0])
    assert_array_equal(model.predict(table[[2, 0, 1]]), model.predict(table))
    with pytest.raises(ValueError, match="Several columns of X have the name 'a'"):
        model.fit(table.set_axis(["a", " a", "b"], axis=1), table[0])


def test_polars_gives_the_model_of_pandas(regressor):
    (table, price), (new, _) = generate_table(), generate_table(20, seed=1)
    model = mercer.AutoRegressor().fit(convert_to_polars(table), pl.Series("price", price.to_numpy()))
    assert_allclose(model.predict(convert_to_polars(new)), regressor.predict(new))
    assert_allclose(regressor.predict(convert_to_polars(new)), regressor.predict(new))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_column_types_are_kept(library, tmp_path, run_command):
    steps = np.random.default_rng(0).integers(0, 24, 40).tolist()
    start = datetime.datetime(2024, 3, 1, tzinfo=datetime.UTC)
    columns = {
        "zoned": [start + datetime.timedelta(hours=31 * step) for step in steps],
        "day": [(start + datetime.timedelta(days=step)).date() for step in steps],
        "clock": [datetime.time(step, 30) for step in steps],
        "wait": [datetime.timedelta(seconds=step) if step else None for step in steps],
        "amount": [decimal.Decimal(step) / 4 for step in steps],
        "code": [f"00{step % 3}" for step in steps],
        "flag": [step > 9 if step % 5 else None for step in steps],
        "grade": [step % 4 for step in steps],
        "ignored": [[step] for step in steps],
    }
    table = pd.DataFrame(columns) if library == "pandas" else pl.DataFrame(columns)
    with pytest.raises(ValueError, match=r'column "ignored": its type .* is not supported'):
        mercer.AutoRegressor().fit(table, steps)
    model = mercer.AutoRegressor(drop=["ignored"], categories=[7]).fit(table, steps)
    assert read_column_uses(model, tmp_path / "model", run_command) == {
        "zoned": "date",
        "day": "date",
        "clock": "time",
        "wait": "number",
        "amount": "number",
        "code": "category",
        "flag": "category",
        "grade": "category",
        "ignored": "dropped",
        "label": "target",
    }


def test_polars_column_names_are_not_selectors():
    values = [None, *range(1, 30)]
    table = pl.DataFrame({"^a$": values, "*": [value and value > 9 for value in values]}, strict=False)
    renamed = table.rename({"^a$": "a", "*": "b"})
    actual, expected = (mercer.AutoRegressor().fit(X, range(30)).predict(X) for X in (table, renamed))
    assert_array_equal(actual, expected)


def test_masked_values_are_missing():
    X = np.random.default_rng(0).normal(size=(30, 2))
    y, X[::7, 0] = X.sum(axis=1), -999
    masked = np.ma.masked_equal(X, -999)
    actual, expected = (mercer.AutoRegressor().fit(X, y).predict(X) for X in (masked, masked.filled(np.nan)))
    assert_array_equal(actual, expected)


def test_task_follows_the_class_and_not_the_target():
    X = np.random.default_rng(0).uniform(0, 3, (45, 1))
    assert len(np.unique(mercer.AutoRegressor().fit(X, X[:, 0].astype(int)).predict(X))) > 3
    y = 1000 * np.argsort(np.argsort(X[:, 0])) // 3000 * 1000
    assert mercer.AutoClassifier().fit(X, y).predict_proba(X).shape == (45, 15)


def test_classifier_keeps_labels_that_a_file_would_merge():
    table, price = generate_table(90)
    labels = np.array(["NA", "Yes", "yes "])[pd.qcut(price, 3).cat.codes]
    model = mercer.AutoClassifier(metric="accuracy", folds=3).fit(table, labels, groups=np.arange(90) // 2)
    assert model.classes_.tolist() == ["NA", "Yes", "yes "]
    assert_array_equal(model.classes_[model.predict_proba(table).argmax(axis=1)], model.predict(table))
    assert model.score(table, labels) > 0.8


def test_threshold_decides_the_class():
    table, price = generate_table(100)
    noise = np.random.default_rng(0).normal(0, 40, len(price))
    model = mercer.AutoClassifier(threshold=0.2).fit(table, price + noise > 110)
    assert_array_equal(model.predict(table), model.predict_proba(table)[:, 1] >= 0.2)
    assert (model.predict(table) != (model.predict_proba(table)[:, 1] > 0.5)).any()


def test_time_column_scores_later_rows():
    days = np.arange(60)
    table = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")})
    level = np.sin(days / 6)  # Its neighbors predict a row well, and its past does not.
    shuffled, ordered = (mercer.AutoRegressor(time_column=column).fit(table, level) for column in (None, "day"))
    assert ordered.best_score_ > 3 * shuffled.best_score_


def test_report_is_an_escaped_page(regressor, tmp_path):
    report = regressor.report(*generate_table(60, seed=1), title='<b>"Prices"</b>')
    assert "district" in report.html
    assert '<b>"Prices' not in report.html
    assert html.unescape(report._repr_html_().split('srcdoc="')[1].split('"')[0]) == report.html
    report.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == report.html


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"drop": ["size"]}, "'size', which is not a column"),
        ({"drop": [True, False]}, "a list of column names or indices"),
        ({"metric": "speed"}, 'unknown metric "speed"'),
    ],
)
def test_bad_parameter_raises_value_error(parameters, message):
    with pytest.raises(ValueError, match=message):
        mercer.AutoRegressor(**parameters).fit(*generate_table(20))
