SELECT s.datum, t.datum, h.code, h.name, coalesce(h.accuracy, 999), area.box, area.offshore, h.numbers, h.method_code = 1133
FROM helmert h JOIN flat s ON s.code = h.source_crs_code JOIN flat t ON t.code = h.target_crs_code
JOIN area ON area.code = h.code AND area.kind = 'helmert_transformation'
WHERE h.auth_name = 'EPSG'
ORDER BY 1, 2, 3
