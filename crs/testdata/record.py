"""Records what PROJ makes of five points in the area of each projected EPSG system.

    python record.py 2 > projections.tsv     # two systems for each method, as the tests keep
    python record.py 9999 > all.tsv          # every system

Columns: code, then longitude, latitude, x and y of each point; "inf" where PROJ has no answer.
"""
import collections
import math
import sys

import pyproj

seen = collections.Counter()
systems = pyproj.database.query_crs_info("EPSG", "PROJECTED_CRS", allow_deprecated=True)
for code in sorted({int(system.code) for system in systems}):
    system = pyproj.CRS.from_epsg(code)
    base, operation = system.geodetic_crs, system.coordinate_operation
    seen[operation.method_name] += 1
    if seen[operation.method_name] > int(sys.argv[1]):
        continue
    meridian = math.degrees(base.prime_meridian.longitude * base.prime_meridian.unit_conversion_factor)
    unit = math.degrees(base.axis_info[0].unit_conversion_factor)
    if system.area_of_use and system.area_of_use.west > -1000:
        west, south, east, north = system.area_of_use.bounds
    else:  # a few deprecated systems
        centre = next(p.value for p in operation.params if "Longitude" in p.name)
        west, south, east, north = centre - 3, -10, centre + 3, 10
    east += 360 * (east < west)
    row = [code]
    try:
        convert = pyproj.Transformer.from_crs(base, system, always_xy=True).transform
    except pyproj.exceptions.ProjError:
        convert = lambda lon, lat: (math.inf, math.inf)
    for across, up in (0.02, 0.02), (0.98, 0.02), (0.5, 0.5), (0.98, 0.98), (0.02, 0.98):
        lon = round((west + (east - west) * across - meridian + 180) % 360 - 180, 3)
        lat = round(south + (north - south) * up, 3)
        row += [lon, lat, *(round(v, 5) for v in convert(lon / unit, lat / unit))]
    print(*row, sep="\t")
