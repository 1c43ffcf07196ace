SELECT code, 'method', name, NULL FROM conversion_method
WHERE auth_name = 'EPSG' AND code IN (SELECT method_code FROM conversion_table WHERE auth_name = 'EPSG' AND code IN (SELECT conversion FROM parameter))
UNION SELECT p.code, max(u.type), p.name, NULL FROM parameter p JOIN unit u ON u.code = p.unit GROUP BY 1
UNION SELECT code, 'unit', name, measure(1, code, type, factor) FROM unit
WHERE code IN (9105, 9122) OR type = 'length' AND code > 9000 AND code IN (SELECT unit FROM axes)
ORDER BY 1
