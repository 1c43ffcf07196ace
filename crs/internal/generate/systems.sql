SELECT g.code, CASE WHEN f.twin <> g.code THEN '=' WHEN g.type LIKE 'geographic%' THEN 'G' ELSE 'X' END,
       iif(f.twin <> g.code, f.twin, g.datum_code), g.deprecated, g.name, e.name,
       iif(a.unit = 9105, 9105, 9122), a.directions, a.north_first, area.box, NULL, NULL
FROM geodetic_crs g JOIN flat f USING (code) JOIN axes a ON a.code = g.coordinate_system_code
LEFT JOIN esri e ON e.code = g.code AND e.kind = 'geodetic_crs'
LEFT JOIN area ON area.code = g.code AND area.kind = 'geodetic_crs'
WHERE g.auth_name = 'EPSG'
UNION ALL
SELECT p.code, 'P', f.twin, p.deprecated, p.name, e.name, a.unit, a.directions, a.north_first, area.box, c.method_code,
       (SELECT group_concat(v.code || '=' || measure(v.value, u.code, u.type, u.factor), ' ' ORDER BY place)
        FROM parameter v JOIN unit u ON u.code = v.unit WHERE v.conversion = c.code)
FROM projected_crs p JOIN flat f ON f.code = p.geodetic_crs_code JOIN axes a ON a.code = p.coordinate_system_code
JOIN conversion_table c ON c.auth_name = p.conversion_auth_name AND c.code = p.conversion_code
LEFT JOIN esri e ON e.code = p.code AND e.kind = 'projected_crs'
LEFT JOIN area ON area.code = p.code AND area.kind = 'projected_crs'
WHERE p.auth_name = 'EPSG'
UNION ALL
SELECT code, '=', horiz_crs_code, deprecated, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL FROM compound_crs WHERE auth_name = 'EPSG'
ORDER BY 1
