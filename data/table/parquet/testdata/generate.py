"""Writes the files in this directory. It needs pandas, polars and pyarrow."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

pq.write_table(
    pa.table(
        {
            "s": pa.array([90, None], pa.duration("s")),
            "ms": pa.array([90_000, -1500], pa.duration("ms")),
            "nested": pa.array(
                [{"n": 1, "ns": 90 * 10**9}, None], pa.struct({"n": pa.int64(), "ns": pa.duration("ns")})
            ),
            "clock": pa.array([datetime.time(17, 24), datetime.time(0, 0, 1)], pa.time32("s")),
            "precise": pa.array([datetime.time(17, 24), datetime.time(0, 0, 1, 500_000)], pa.time64("ns")),
            "zoned": pa.array([1_700_000_000_000, -500], pa.timestamp("ms", "Asia/Tokyo")),
            "half": pa.array(np.array([2.0**-24, -1023 * 2.0**-24], np.float16)),
            "code": ["007", "1.10"],
            "id": pa.array([2**63 + 1, 2**53 + 1], pa.uint64()),
            "key": pa.array([decimal.Decimal(10**18 + 1), decimal.Decimal(-1)], pa.decimal128(20)),
            "flag": [True, None],
            "void": [None, None],
        }
    ),
    "arrow.parquet",
)

pl.DataFrame({"wait": [datetime.timedelta(seconds=90)], "clock": [datetime.time(17, 24)]}).write_parquet(
    "polars.parquet"
)

rows = np.arange(12)
pd.DataFrame(
    {"store": pd.Categorical(rows % 3 * 10), "country": np.array(["NA", "DE", None])[rows % 3], "size": rows * 7 % 5},
    index=pd.MultiIndex.from_arrays([rows // 4, rows % 4], names=["batch", None]),
).to_parquet("pandas.parquet")
