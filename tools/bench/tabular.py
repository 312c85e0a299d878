"""Fits LightGBM and CatBoost with default parameters to a table, and prints their test errors and fit times as JSON."""

import json
import sys
import time
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score


def read_table(train_path: str, test_path: str) -> tuple[pd.DataFrame, pd.Series, int]:
    """Returns the features of both files, their target, and the number of training rows."""
    train = pd.read_csv(train_path)
    table = pd.concat([train, pd.read_csv(test_path)], ignore_index=True)
    target, features = table.pop("label"), []
    for _, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            features.append(column)
            continue
        dates = pd.to_datetime(column, format="ISO8601", errors="coerce")
        if dates.notna().all():
            features += [(dates - dates.min()).dt.days, dates.dt.hour, dates.dt.day_of_week, dates.dt.month]
        else:
            features.append(column.fillna("missing").astype("category"))
    # LightGBM rejects some characters in column names.
    return pd.DataFrame({f"x{index}": column for index, column in enumerate(features)}), target, len(train)


def compute_error(metric: str, model: Any, features: pd.DataFrame, target: np.ndarray) -> Any:
    if metric == "auc":
        return 1 - roc_auc_score(target, model.predict_proba(features)[:, 1])
    predicted = np.ravel(model.predict(features))
    return np.sqrt(np.mean((predicted - target) ** 2)) if metric == "rmse" else np.mean(predicted != target)


def main(train_path: str, test_path: str, metric: str) -> None:
    features, target, train_count = read_table(train_path, test_path)
    options = {"cat_features": list(features.select_dtypes("category")), "verbose": False, "allow_writing_files": False}
    if metric == "rmse":
        models = {"lightgbm": lightgbm.LGBMRegressor(verbose=-1), "catboost": catboost.CatBoostRegressor(**options)}
    else:
        models = {"lightgbm": lightgbm.LGBMClassifier(verbose=-1), "catboost": catboost.CatBoostClassifier(**options)}
        target = target.astype("category").cat.codes
    results = {}
    for name, model in models.items():
        start = time.perf_counter()
        model.fit(features[:train_count], target[:train_count])
        seconds = time.perf_counter() - start
        error = compute_error(metric, model, features[train_count:], target[train_count:].to_numpy())
        results[name] = {"seconds": seconds, "error": float(error)}
    print(json.dumps(results))


main(*sys.argv[1:])
