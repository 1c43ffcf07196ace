-- Esri's shifts between a datum of its own, which is given by name, and one of EPSG's.
SELECT iif(s.datum_auth_name = 'ESRI', d.name, s.datum_code), iif(t.datum_auth_name = 'ESRI', d.name, t.datum_code),
       h.code, h.name, coalesce(h.accuracy, 999), printf('%g %g %g %g', west_lon, south_lat, east_lon, north_lat), 0, h.numbers, 0,
       measure(e.semi_major_axis, 0, '', eu.conv_factor)
FROM helmert h
JOIN geodetic_crs s ON s.auth_name = h.source_crs_auth_name AND s.code = h.source_crs_code
JOIN geodetic_crs t ON t.auth_name = h.target_crs_auth_name AND t.code = h.target_crs_code
JOIN geodetic_datum d ON d.auth_name = 'ESRI' AND d.code = iif(s.datum_auth_name = 'ESRI', s.datum_code, t.datum_code)
JOIN ellipsoid e ON e.auth_name = d.ellipsoid_auth_name AND e.code = d.ellipsoid_code
JOIN unit_of_measure eu ON eu.auth_name = e.uom_auth_name AND eu.code = e.uom_code
JOIN usage u ON u.object_table_name = 'helmert_transformation' AND u.object_auth_name = 'ESRI' AND u.object_code = h.code
JOIN extent x ON x.auth_name = u.extent_auth_name AND x.code = u.extent_code
WHERE h.auth_name = 'ESRI' AND s.datum_auth_name <> t.datum_auth_name
ORDER BY 1, 2, 3
