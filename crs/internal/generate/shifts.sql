-- Rotations are turned to the position vector convention.
WITH h AS (
    SELECT *, iif(method_name LIKE '%Coordinate Frame%' OR method_name LIKE '%(CF%', -1, 1) AS turn
    FROM helmert_transformation
    WHERE auth_name = 'EPSG' AND NOT deprecated AND method_code IN (1031, 1032, 1033, 1063, 1133, 9603, 9606, 9607, 9636))
SELECT s.datum, t.datum, h.code, h.name, coalesce(h.accuracy, 999), area.box, area.offshore,
       concat_ws(' ', measure(tx, tu.code, tu.type, tu.factor), measure(ty, tu.code, tu.type, tu.factor), measure(tz, tu.code, tu.type, tu.factor),
           measure(turn * rx, ru.code, ru.type, ru.factor), measure(turn * ry, ru.code, ru.type, ru.factor), measure(turn * rz, ru.code, ru.type, ru.factor),
           measure(scale_difference, su.code, su.type, su.factor), px, py, pz),
       h.method_code = 1133
FROM h JOIN flat s ON s.code = h.source_crs_code JOIN flat t ON t.code = h.target_crs_code
JOIN area ON area.code = h.code AND area.kind = 'helmert_transformation'
JOIN unit tu ON tu.code = h.translation_uom_code
LEFT JOIN unit ru ON ru.code = h.rotation_uom_code LEFT JOIN unit su ON su.code = h.scale_difference_uom_code
WHERE NOT EXISTS (SELECT 1 FROM supersession WHERE superseded_table_name = 'helmert_transformation' AND superseded_auth_name = 'EPSG'
                  AND superseded_code = h.code AND replacement_table_name = 'helmert_transformation' AND same_source_target_crs)
ORDER BY 1, 2, 3
