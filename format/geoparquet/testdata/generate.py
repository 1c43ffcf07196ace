"""Writes this folder's Parquet files with pyarrow and GeoPandas, as other programs would."""
import datetime as dt
import uuid
from decimal import Decimal

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

types = pa.table({
    "u32": pa.array([2**32 - 1, None], pa.uint32()),
    "u64": pa.array([2**64 - 1, 1], pa.uint64()),
    "cell": pa.array([2**62, None], pa.uint64()),
    "half": pa.array([-1.5, float("nan")], pa.float32()).cast(pa.float16()),
    "money": pa.array([Decimal("-0.05"), Decimal("12.30")], pa.decimal128(9, 2)),
    "vast": pa.array([Decimal("-12345678901234567890.5"), None], pa.decimal128(38, 1)),
    "clock": pa.array([dt.time(1, 2, 3, 500000), None], pa.time32("ms")),
    "nano": pa.array([-1, 1000], pa.timestamp("ns", "UTC")),
    "id": pa.array([uuid.UUID(int=255).bytes, None], pa.uuid()),
    "lists": pa.array([[[1, None], [], None], None], pa.list_(pa.list_(pa.int8()))),
    "record": pa.array([{"a": 'x"', "b": [{"c": dt.date(2020, 1, 2)}]}, {"a": None, "b": []}]),
    "map": pa.array([[(1, 0.5), (2, None)], []], pa.map_(pa.int32(), pa.float64())),
})
pq.write_table(types, "types.parquet", compression="none", store_schema=False)

rows = range(300)
pages = pa.table({
    "n": pa.array([None if n % 7 == 0 else (n - 150) ** 3 * 10**12 for n in rows], pa.int64()),
    "small": pa.array([2**31 - 1 if n % 2 else -(2**31) + n for n in rows], pa.int32()),
    "name": [f"row {n // 3}" for n in rows],
    "note": ["x" * (n % 5) for n in rows],
    "x": [n / 8 for n in rows],
    "even": [None if n % 11 == 0 else n % 2 == 0 for n in rows],
    "list": [list(range(n % 3)) for n in rows],
})
small = dict(data_page_size=200, write_batch_size=37, row_group_size=170, store_schema=False, write_statistics=False)
pq.write_table(pages, "dictionary.parquet", dictionary_pagesize_limit=100, **small,
               compression={"n": "gzip", "small": "brotli", "name": "lz4", "note": "zstd", "x": "snappy"})
pq.write_table(pages, "delta.parquet", data_page_version="2.0", use_dictionary=False, compression="none", **small,
               column_encoding={"n": "DELTA_BINARY_PACKED", "small": "DELTA_BINARY_PACKED", "name": "DELTA_BYTE_ARRAY",
                                "note": "DELTA_LENGTH_BYTE_ARRAY", "x": "BYTE_STREAM_SPLIT", "even": "RLE"})

frame = geopandas.GeoDataFrame({
    "geometry": geopandas.GeoSeries.from_wkt(["POLYGON Z ((0 0 1, 0 9 2, 9 9 3, 0 0 1), (1 2 0, 2 3 0, 1 3 0, 1 2 0))", "POLYGON Z EMPTY", None]),
    "centre": geopandas.GeoSeries([shapely.Point(1, 2), shapely.Point(), None]),
})
frame.to_parquet("arrow.parquet", geometry_encoding="geoarrow", write_covering_bbox=True, compression="none", store_schema=True)
