-- Shifts by a grid of offsets in latitude and longitude, turned the way that the file leads.
WITH g AS (
    SELECT t.*, coalesce(a.inverse_direction, 0) AS turned,
           concat_ws('|', a.proj_grid_name, iif(a.old_proj_grid_name LIKE '%.gsb', a.old_proj_grid_name, NULL),
               iif(t.method_name = 'NTv2' AND NOT coalesce(a.inverse_direction, 0)
                   AND lower(t.grid_name) <> lower(coalesce(a.old_proj_grid_name, '')), t.grid_name, NULL)) AS files
    FROM grid_transformation t LEFT JOIN grid_alternatives a ON a.original_grid_name = t.grid_name
    WHERE t.auth_name = 'EPSG' AND NOT t.deprecated AND (t.method_name LIKE 'NTv_' OR t.method_name LIKE 'NADCON%')
      AND NOT EXISTS (SELECT 1 FROM supersession WHERE superseded_table_name = 'grid_transformation' AND superseded_auth_name = 'EPSG'
                      AND superseded_code = t.code AND replacement_table_name = 'grid_transformation' AND same_source_target_crs))
SELECT iif(turned, t.datum, s.datum), iif(turned, s.datum, t.datum), g.code, g.name, coalesce(g.accuracy, 999), area.box, files
FROM g JOIN flat s ON s.code = g.source_crs_code JOIN flat t ON t.code = g.target_crs_code
JOIN area ON area.code = g.code AND area.kind = 'grid_transformation'
WHERE files <> '' AND NOT EXISTS (SELECT 1 FROM geodetic_datum WHERE auth_name = 'EPSG' AND code IN (s.datum, t.datum) AND prime_meridian_code <> 8901)
ORDER BY 1, 2, 3
