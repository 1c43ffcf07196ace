-- What the queries share, narrowed to the EPSG dataset and indexed.
CREATE TEMP TABLE unit AS SELECT code, name, type, conv_factor AS factor FROM unit_of_measure WHERE auth_name = 'EPSG';

CREATE TEMP TABLE area AS
SELECT object_table_name AS kind, object_code AS code, min(u.code),
       printf('%g %g %g %g', west_lon, south_lat, east_lon, north_lat) AS box,
       e.description LIKE '%- offshore%' AS offshore
FROM usage u JOIN extent e ON e.auth_name = u.extent_auth_name AND e.code = u.extent_code
WHERE object_auth_name = 'EPSG' AND west_lon IS NOT NULL GROUP BY 1, 2;
CREATE INDEX temp.area_code ON area (code);

CREATE TEMP TABLE alias AS SELECT table_name AS kind, code, alt_name AS name, source FROM alias_name WHERE auth_name = 'EPSG';
CREATE INDEX temp.alias_code ON alias (code);

CREATE TEMP TABLE esri AS SELECT kind, code, name, min(rowid) FROM alias WHERE source = 'ESRI' GROUP BY 1, 2;
CREATE INDEX temp.esri_code ON esri (code);

-- An axis is its direction's initial and, at a pole, the meridian that it follows.
CREATE TEMP TABLE axes AS
SELECT coordinate_system_code AS code, min(uom_code) AS unit,
       group_concat(lower(substr(orientation, 1, 1)) || iif(orientation LIKE '% along %',
           cast(substr(orientation, 13) AS INTEGER) * iif(orientation LIKE '%W', -1, 1), ''), ' ' ORDER BY coordinate_system_order) AS directions,
       max(coordinate_system_order = 1 AND (name LIKE 'Northing' OR name LIKE '%latitude'))
           AND NOT max(orientation = 'west') AS north_first
FROM axis WHERE auth_name = 'EPSG' AND coordinate_system_order <= 2 GROUP BY 1;

-- A geographic system in three dimensions stands for its twin in two.
CREATE TEMP TABLE flat AS
SELECT g.code, g.datum_code AS datum, iif(g.type = 'geographic 3D', coalesce(
    (SELECT code FROM geodetic_crs t WHERE t.auth_name = 'EPSG' AND t.type = 'geographic 2D' AND t.datum_code = g.datum_code
     ORDER BY t.deprecated, t.name <> g.name, t.code), g.code), g.code) AS twin
FROM geodetic_crs g WHERE g.auth_name = 'EPSG';
CREATE INDEX temp.flat_code ON flat (code);

-- The shifts that do not depend on time, with rotations turned to the position vector convention.
CREATE TEMP TABLE helmert AS
WITH h AS (
    SELECT *, iif(method_name LIKE '%Coordinate Frame%' OR method_name LIKE '%(CF%', -1, 1) AS turn
    FROM helmert_transformation
    WHERE auth_name IN ('EPSG', 'ESRI') AND NOT deprecated AND method_code IN (1031, 1032, 1033, 1063, 1133, 9603, 9606, 9607, 9636))
SELECT h.*,
       concat_ws(' ', measure(tx, tu.code, tu.type, tu.factor), measure(ty, tu.code, tu.type, tu.factor), measure(tz, tu.code, tu.type, tu.factor),
           measure(turn * rx, ru.code, ru.type, ru.factor), measure(turn * ry, ru.code, ru.type, ru.factor), measure(turn * rz, ru.code, ru.type, ru.factor),
           measure(scale_difference, su.code, su.type, su.factor), px, py, pz) AS numbers
FROM h JOIN unit tu ON tu.code = h.translation_uom_code
LEFT JOIN unit ru ON ru.code = h.rotation_uom_code LEFT JOIN unit su ON su.code = h.scale_difference_uom_code
WHERE NOT EXISTS (SELECT 1 FROM supersession WHERE superseded_table_name = 'helmert_transformation' AND superseded_auth_name = h.auth_name
                  AND superseded_code = h.code AND replacement_table_name = 'helmert_transformation' AND same_source_target_crs);

CREATE TEMP TABLE any_parameter AS
WITH c AS (SELECT * FROM conversion WHERE auth_name IN ('EPSG', 'ESRI'))
SELECT auth_name AS authority, code AS conversion, 1 AS place, param1_code AS code, param1_name AS name, param1_value AS value,
       param1_uom_auth_name AS unit_authority, param1_uom_code AS unit FROM c
UNION ALL SELECT auth_name, code, 2, param2_code, param2_name, param2_value, param2_uom_auth_name, param2_uom_code FROM c
UNION ALL SELECT auth_name, code, 3, param3_code, param3_name, param3_value, param3_uom_auth_name, param3_uom_code FROM c
UNION ALL SELECT auth_name, code, 4, param4_code, param4_name, param4_value, param4_uom_auth_name, param4_uom_code FROM c
UNION ALL SELECT auth_name, code, 5, param5_code, param5_name, param5_value, param5_uom_auth_name, param5_uom_code FROM c
UNION ALL SELECT auth_name, code, 6, param6_code, param6_name, param6_value, param6_uom_auth_name, param6_uom_code FROM c
UNION ALL SELECT auth_name, code, 7, param7_code, param7_name, param7_value, param7_uom_auth_name, param7_uom_code FROM c;
CREATE INDEX temp.any_parameter_conversion ON any_parameter (conversion);

CREATE TEMP TABLE parameter AS
SELECT * FROM any_parameter WHERE authority = 'EPSG' AND conversion IN (SELECT conversion_code FROM projected_crs WHERE auth_name = 'EPSG');
CREATE INDEX temp.parameter_conversion ON parameter (conversion);
