"""Seeded data for the tests."""

import numpy as np
import pandas as pd


def generate_classes(class_count=2, row_count=120, seed=0):
    """Return overlapping classes with some zero features, and new samples."""
    random = np.random.default_rng(seed)
    y = np.arange(row_count + 40) % class_count
    X = random.normal(size=(len(y), 6)) + random.normal(size=(class_count, 6))[y]
    X[random.random(X.shape) < 0.25] = 0
    return X[:row_count], y[:row_count], X[row_count:]


def generate_regression(row_count=120, seed=0):
    X, _, new = generate_classes(1, row_count, seed)
    return X, np.sin(X[:, 0]) + X[:, 1] / 2 + np.random.default_rng(seed).normal(0, 0.2, row_count), new


def generate_weights(row_count=120):
    return np.random.default_rng(7).uniform(0.5, 2, row_count)


def generate_table(row_count=300, seed=0):
    """Return a raw table, and a price that depends on its columns `area` and `district`."""
    random = np.random.default_rng(seed)
    area, district = random.uniform(20, 120, row_count), random.integers(0, 3, row_count)
    table = pd.DataFrame(
        {
            "area": area,
            "district": pd.Categorical(np.array([10, 20, 30])[district]),
            "color": random.choice(["red", "green", None], row_count),
            "listed": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, row_count), "D"),
            "rooms": pd.array(
                np.where(random.random(row_count) < 0.1, None, random.integers(1, 6, row_count)), "Int64"
            ),
            "furnished": random.random(row_count) < 0.5,
        }
    )
    return table, pd.Series(area + np.array([0, 80, 20])[district] + random.normal(0, 5, row_count), name="price")


def describe_parameters(parameters):
    """Return the ID of a test case."""
    return "-".join(getattr(value, "__name__", str(value)) for value in parameters.values())
