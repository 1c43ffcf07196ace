"""GeoPandas' side of the benchmark.

Each line of standard input is a job in JSON, and gets a line in reply. A job
is timed from reading its GeoParquet files to writing the last row of its result.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import geopandas
import numpy
import pyarrow
import pyarrow.csv
import shapely

Frame = Any  # a GeoDataFrame
Columns = dict[str, Any]

# Within about 1 % of true scale where the benchmark's roads are.
CONIC = "+proj=eqdc +lat_1=31 +lat_2=45 +lon_0=-96 +datum=WGS84"


def matches(left: Frame, right: Frame, predicate: str, **more: float) -> Any:
    """Return the row numbers of the pairs, faster than sjoin would."""
    tree = shapely.STRtree(right.geometry.values)
    return tree.query(left.geometry.values, predicate, **more)


def keys(left: Frame, right: Frame, pairs: Any) -> Columns:
    return {
        "a": left["key"].to_numpy()[pairs[0]],
        "b": right["key"].to_numpy()[pairs[1]],
    }


def join(left: Frame, right: Frame, predicate: str) -> Columns:
    if left.crs != right.crs:
        left = left.to_crs(right.crs)
    return keys(left, right, matches(left, right, predicate))


def count(left: Frame, right: Frame, predicate: str) -> Columns:
    rows, _ = matches(left, right, predicate)
    counts = numpy.bincount(rows, minlength=len(left))
    return {"key": left["key"].to_numpy(), "count": counts}


def within_500m(left: Frame, right: Frame, predicate: str) -> Columns:
    left, right = left.to_crs(CONIC), right.to_crs(CONIC)
    return keys(left, right, matches(left, right, predicate, distance=500))


def cut(left: Frame, right: Frame, predicate: str) -> Columns:
    """Cut lines (right) to areas (left); those wholly inside need no work."""
    pairs = matches(left, right, predicate)
    all_areas = left.geometry.to_numpy()
    shapely.prepare(all_areas)
    areas, lines = all_areas[pairs[0]], right.geometry.to_numpy()[pairs[1]]
    edge = ~shapely.contains_properly(areas, lines)
    lines[edge] = shapely.intersection(areas[edge], lines[edge])
    text = shapely.to_wkt(lines, rounding_precision=-1)
    return keys(left, right, pairs) | {"geometry": text}


TASKS: dict[str, Callable[[Frame, Frame, str], Columns]] = {
    task.__name__: task for task in (join, count, within_500m, cut)
}


def read(path: str) -> Frame:
    return geopandas.read_parquet(path, columns=["key", "geometry"])


def write_shapes(job: dict[str, str]) -> None:
    """Write what an expression of the benchmark makes of the layers a and b."""
    layers = {"a": read(job["Left"])}
    if job["Right"] != job["Left"]:
        layers["b"] = read(job["Right"])
    result = eval(job["Expression"], layers)
    geopandas.GeoDataFrame(geometry=result.geometry).to_parquet(job["Out"])


def do(job: dict[str, str]) -> dict[str, float | str]:
    if job["Task"] == "version":
        return {
            "Version": f"{geopandas.__version__}, Shapely "
            f"{shapely.__version__}, GEOS {shapely.geos_version_string}"
        }
    if job["Task"] == "warm":
        read(job["Left"])  # which also finishes GeoPandas' lazy imports
        Path(job["Right"]).read_bytes()
        return {}
    began = time.perf_counter()
    if job["Task"] == "shapes":
        write_shapes(job)
        return {"Seconds": time.perf_counter() - began}
    left, right = read(job["Left"]), read(job["Right"])
    columns = TASKS[job["Task"]](left, right, job["Predicate"])
    pyarrow.csv.write_csv(pyarrow.table(columns), job["Out"])
    return {"Seconds": time.perf_counter() - began}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(do(json.loads(line))), flush=True)
