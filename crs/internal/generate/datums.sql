SELECT d.code,
       coalesce((SELECT t.datum FROM other_transformation o JOIN flat s ON s.code = o.source_crs_code JOIN flat t ON t.code = o.target_crs_code
                 JOIN geodetic_datum g ON g.auth_name = 'EPSG' AND g.code = t.datum AND g.prime_meridian_code = 8901
                 WHERE o.auth_name = 'EPSG' AND o.method_code = 9601 AND s.datum = d.code AND d.prime_meridian_code <> 8901
                 ORDER BY o.deprecated, o.code), d.code),
       d.name, (SELECT name FROM esri WHERE code = d.code AND kind = 'geodetic_datum'),
       e.name, (SELECT name FROM esri WHERE code = e.code AND kind = 'ellipsoid'),
       measure(e.semi_major_axis, eu.code, eu.type, eu.factor),
       measure(coalesce(e.inv_flattening, e.semi_major_axis / (e.semi_major_axis - e.semi_minor_axis), 0), 0, '', 1),
       m.name, measure(m.longitude, mu.code, mu.type, mu.factor),
       (SELECT group_concat(name, '|') FROM alias WHERE code = d.code AND kind = 'geodetic_datum'),
       d.deprecated
FROM geodetic_datum d
JOIN ellipsoid e ON e.auth_name = d.ellipsoid_auth_name AND e.code = d.ellipsoid_code JOIN unit eu ON eu.code = e.uom_code
JOIN prime_meridian m ON m.auth_name = d.prime_meridian_auth_name AND m.code = d.prime_meridian_code JOIN unit mu ON mu.code = m.uom_code
WHERE d.auth_name = 'EPSG' ORDER BY 1
