-- Esri's own systems. A projected one has a base and a conversion, or else its WKT; a geographic one is given as WKT.
WITH box AS (
    SELECT object_table_name AS kind, object_code AS code, min(u.code), printf('%g %g %g %g', west_lon, south_lat, east_lon, north_lat) AS box
    FROM usage u JOIN extent e ON e.auth_name = u.extent_auth_name AND e.code = u.extent_code
    WHERE object_auth_name = 'ESRI' AND west_lon IS NOT NULL GROUP BY 1, 2),
axis_unit AS (
    SELECT coordinate_system_auth_name AS authority, coordinate_system_code AS code, u.name, u.conv_factor AS factor
    FROM axis JOIN unit_of_measure u ON u.auth_name = uom_auth_name AND u.code = uom_code WHERE coordinate_system_order = 1)
SELECT p.code, p.name, box.box, p.text_definition, iif(c.code IS NULL, NULL, p.geodetic_crs_auth_name || ':' || p.geodetic_crs_code),
       a.name, iif(c.code IS NULL, NULL, measure(1, 0, '', a.factor)), c.method_code,
       (SELECT group_concat(v.code || '=' || measure(v.value, u.code, u.type, u.conv_factor), ' ' ORDER BY place)
        FROM any_parameter v JOIN unit_of_measure u ON u.auth_name = v.unit_authority AND u.code = v.unit
        WHERE v.conversion = c.code AND v.authority = c.auth_name)
FROM projected_crs p LEFT JOIN box ON box.code = p.code AND box.kind = 'projected_crs'
LEFT JOIN conversion_table c ON c.auth_name = p.conversion_auth_name AND c.code = p.conversion_code
LEFT JOIN axis_unit a ON a.authority = p.coordinate_system_auth_name AND a.code = p.coordinate_system_code
WHERE p.auth_name = 'ESRI'
UNION ALL
SELECT g.code, g.name, box.box,
       printf('GEOGCS["%s",DATUM["%s",SPHEROID["%s",%s,%s]],PRIMEM["%s",%s],UNIT[%s]]', g.name, d.name, e.name,
           measure(e.semi_major_axis, 0, '', eu.conv_factor),
           measure(coalesce(e.inv_flattening, e.semi_major_axis / (e.semi_major_axis - e.semi_minor_axis), 0), 0, '', 1),
           m.name, measure(m.longitude, mu.code, mu.type, mu.conv_factor),
           iif(a.name = 'grad', '"grad",0.015707963267949', '"degree",0.0174532925199433')),
       NULL, NULL, NULL, NULL, NULL
FROM geodetic_crs g LEFT JOIN box ON box.code = g.code AND box.kind = 'geodetic_crs'
JOIN axis_unit a ON a.authority = g.coordinate_system_auth_name AND a.code = g.coordinate_system_code
JOIN geodetic_datum d ON d.auth_name = g.datum_auth_name AND d.code = g.datum_code
JOIN ellipsoid e ON e.auth_name = d.ellipsoid_auth_name AND e.code = d.ellipsoid_code
JOIN unit_of_measure eu ON eu.auth_name = e.uom_auth_name AND eu.code = e.uom_code
JOIN prime_meridian m ON m.auth_name = d.prime_meridian_auth_name AND m.code = d.prime_meridian_code
JOIN unit_of_measure mu ON mu.auth_name = m.uom_auth_name AND mu.code = m.uom_code
WHERE g.auth_name = 'ESRI' AND g.type LIKE 'geographic%' AND typeof(g.code) = 'integer' AND (a.name = 'grad' OR a.name LIKE 'degree%')
ORDER BY 1
