"""Records what PROJ makes of each EPSG and Esri system, in each form that a user may bring it.

    python record.py 1 | gzip -9n > definitions.tsv.gz    # one system for each method, as the tests keep
    python record.py 9999 | gzip > /tmp/all.tsv.gz        # every system

Columns: code; form; text; the datum shift that PROJ takes; then longitude, latitude, x and y of points over the
system's area, with "inf" where PROJ has no answer. PROJ reads each text anew. For a projected system the longitude and
latitude are degrees on its own datum, from Greenwich; for a geographic one they are on WGS 84.
"""
import collections
import math
import re
import sys
import warnings
from collections.abc import Iterator

import pyproj
from pyproj.enums import PJType, WktVersion

PLACES = (0.02, 0.02), (0.98, 0.02), (0.43, 0.61), (0.98, 0.98), (0.02, 0.98)
OWN_SHIFT = "TOWGS84[-131.5,98.25,212.75,0.35,-1.2,2.4,-3.5]"


def forms(code: str, system: pyproj.CRS) -> Iterator[tuple[str, str]]:
    yield "code", code
    for form, version in ("Esri", WktVersion.WKT1_ESRI), ("GDAL", WktVersion.WKT1_GDAL):
        try:
            text = system.to_wkt(version)
        except pyproj.exceptions.CRSError:
            continue
        yield form, text
        if form == "GDAL" and system.is_geographic:
            yield "TOWGS84", re.sub(r"(SPHEROID\[[^\[\]]*(\[[^\]]*\])?\])", r"\1," + OWN_SHIFT, text)
    try:
        if system.is_projected:
            yield "PROJ", system.to_proj4()
    except pyproj.exceptions.CRSError:
        pass


def places(system: pyproj.CRS) -> list[tuple[float, float]]:
    if system.area_of_use and system.area_of_use.west > -1000:
        west, south, east, north = system.area_of_use.bounds
    else:  # a few deprecated systems
        parameters = system.coordinate_operation.params if system.coordinate_operation else []
        centre = next((p.value for p in parameters if "Longitude" in p.name), 0)
        west, south, east, north = centre - 3, -10, centre + 3, 10
    east += 360 * (east < west)
    return [(round((west + (east - west) * across + 180) % 360 - 180, 3), round(south + (north - south) * up, 3))
            for across, up in PLACES]


def answers(system: pyproj.CRS, points: list[tuple[float, float]]) -> list[object]:
    base = system.geodetic_crs
    assert base and base.prime_meridian
    meridian = math.degrees(base.prime_meridian.longitude * base.prime_meridian.unit_conversion_factor)
    unit = math.degrees(base.axis_info[0].unit_conversion_factor)
    own = [(((lon - meridian + 180) % 360 - 180) / unit, lat / unit) for lon, lat in points]
    if system.is_projected:
        convert = pyproj.Transformer.from_crs(base, system, always_xy=True)
        return ["", *(round(v, 9) for place, p in zip(points, own) for v in (*place, *convert.transform(*p)))]
    convert = pyproj.Transformer.from_crs(system, "EPSG:4326", always_xy=True)
    numbers = [round(v, 11) for v in (*convert.transform(*own[2]), *own[2])]
    if convert.description.startswith("unavailable"):  # it depends on the place
        convert = convert.get_last_used_operation()
    return [convert.description, *numbers]


def main(most: int) -> None:
    warnings.simplefilter("ignore")
    seen: collections.Counter[tuple[str, str]] = collections.Counter()
    for authority in "EPSG", "ESRI":
        kinds = PJType.PROJECTED_CRS, PJType.GEOGRAPHIC_2D_CRS
        for number in sorted({int(c) for kind in kinds for c in pyproj.get_codes(authority, kind, True) if c.isdigit()}):
            code = f"{authority}:{number}"
            system = pyproj.CRS(code)
            assert system.prime_meridian
            method = system.coordinate_operation.method_name if system.coordinate_operation else system.prime_meridian.name
            seen[authority, method] += 1
            if seen[authority, method] > most:
                continue
            for form, text in forms(code, system):
                try:
                    row = answers(pyproj.CRS(text), places(system))
                except pyproj.exceptions.ProjError:
                    row = ["", 0, 0, math.inf, math.inf]
                print(code, form, text, *row, sep="\t")


main(int(sys.argv[1]))
