-- Each query is put to PostGIS too, on the tables of newCatalog. Its rows are compared in order if it ends in ORDER BY.
select 7 / 2, 'a', null;
select id, v from points where t = 'ab' order by v desc, id limit 5 offset 2;
select k, count(*) as n from points group by 1 order by n desc, 1;
select k % 2 as parity, count(*) from points group by parity order by parity nulls first;
select -k as k from points group by k order by k;
select (k + 1) * 2, max(v) from points group by k + 1 having min(v) < 2;
select count(*), sum(v) from points where false;
select 1 from points having count(*) > 1;
select id from sites order by v, t desc, id limit all;
select id from sites order by id limit null offset (select min(k) + 3 from points);
select id, k, v, t, st_astext(geom) from (table sites) s;

-- Names
select n, kind from sites as s (n, kind) where s.n < 4;
select public.sites.id, sites.K from public.sites;
select k, a.id, b.id from sites a join lines b using (k);
select k, a.id, b.id from sites a right join lines b using (k) where k is not null;
select k, t, count(*) from sites a full join lines b using (k, t) full join areas c using (k, t) group by k, t;
select id, k, v from sites natural left join (select id, k from points) p;
select j.k, j.x from (sites a join (select k, id x from lines) b using (k)) j;
select count(l.*), count(s), count(*) from sites s left join lines l on l.id = s.v;
select row_to_json(s) from (select id, t from sites) s;
select (s).id, (s.*)::text from (select id, k from sites) s;
select a.id, a.t, st_area(a.geom), count(p.id) from areas a left join points p on st_within(p.geom, a.geom) group by a.id;

-- Joins
select s.id, x.y from sites s left join lateral (select s.v as y where s.k > 2) x on true;
select s.id, x.* from sites s left join (select 1 as one, id from lines) x on x.id = s.v;
select s.id, l.id from sites s left join lines l on s.k = 2 and l.k = 3;
select s.id from sites s left join lines l on l.id = s.v where l.id is null;
select a.id, b.id from sites a, lines b where a.k = b.k and a.v < 9 or a.k = b.k and b.v > 30;
select count(*) from areas a join lines l on st_disjoint(a.geom, l.geom);
select count(*) from areas a join lines l on not st_disjoint(a.geom, l.geom);
select count(*) from areas a join points p on st_containsproperly(a.geom, p.geom) = true;
select count(*) from areas a join lines l on a.geom ~ l.geom;
select count(*) from points a join points b on a.geom = b.geom;
select count(*) from points a join sites b on a.geom <-> b.geom between 2.1 and 3.1;
select count(*) from points a join sites b on a.v = b.v::float8 and a.k::numeric = b.k;
select count(*) from points p join areas a on st_dwithin(p.geom, a.geom, p.k + a.k + 0.3);
select count(*) from points p join areas a on st_dwithin(p.geom, a.geom, (select max(k) + 0.3 from sites));
select s.id, p.id from sites s, lateral (select id from points order by id limit s.k offset s.k - s.k + 1) p;

-- On the ground
select a.id, b.id from towns a join towns b on st_dwithin(a.geom::geography, b.geom::geography, 150000);
select a.id, b.id from towns a join towns b on st_dwithin(a.geom::geography, b.geom::geography, a.v * 6000);
select a.id, b.id from towns a join towns b on st_distance(a.geom::geography, b.geom::geography) < 150000;
select a.id, b.id from towns a join towns b on st_dwithin(a.geom, b.geom, 2);
select a.id, n.id from towns a, lateral (select id from towns b order by b.geom::geography <-> a.geom::geography, id limit 3) n;
select id from towns order by st_distance(geom::geography, 'POINT(179 65)'), id limit 4;
select id from towns order by geom <-> 'SRID=4326;POINT(179 65)', id limit 4;

-- Nearest
select s.id, (select st_distance(s.geom, p.geom) from points p order by p.geom <-> s.geom limit 1) from sites s;
select s.id, (select min(st_distance(s.geom, a.geom)) from areas a) from points s;
select s.id, array(select id from points p order by p.geom <-> s.geom, id limit 4) from sites s;
select s.id, count(*), count(d) from points s, lateral (select p.geom <-> s.geom d from sites p order by 1 limit 30) n group by 1;
select a, b from (select s.id a, p.id b, row_number() over (partition by s.id order by st_distance(s.geom, p.geom), p.id) n from sites s, points p) r where n <= 2;
select a, b from (select s.id a, p.id b, rank() over (partition by s.id order by s.geom <-> p.geom) n from sites s, points p) r where n = 1;
select s.id, p.id from sites s, points p order by st_distance(s.geom, p.geom), 1, 2 limit 7;

-- Subqueries
select id, k in (select k from sites), k not in (select k from sites where k is not null), k in (select k from sites where false) from lines;
select id, t like any (select t || '%' from sites), t not like all (select t from sites where id < 3) from lines;
select k from points group by k having count(*) in (select v from lines) or max(v) >= all (select v from sites where v is not null);
select k, (select count(*) from sites s where s.k = p.k) from points p group by k;
select id from points p where v > (select avg(v) from points q where q.k = p.k);
select id, (select string_agg(t, ',' order by id) from sites s where s.k = p.k) from points p order by v, id limit 9;
select sum((select count(*) from sites s where s.k = l.k)) from lines l;
select id, (select (select l.id + s.id) from sites s where s.id = l.k) from lines l;
select array(select id from sites where false), (select 1 where false), exists (select from lines);
select l.id, x.* from lines l, lateral (values (l.k, 'k'), (l.v, 'v'), (0.5, null)) x;

-- Common tables and set operations
with a as (select k, count(*) n from points group by k) select x.k, y.k from a x join a y on x.n < y.n where x.n > (select min(n) from a);
with a as (select id, random() r from points) select count(*) from a x join a y using (id) where x.r = y.r and x.r <= (select max(r) from a);
with sites as (select id from sites where id < 3), b (n) as (table sites) select * from sites, b;
with recursive n (i) as (select 1 union all select i + 1 from n where i < 20) select sum(i) from n;
with recursive n (i) as (select 1 union all select i + 1 from n) select i from n limit 5;
with recursive r as (select id, geom from areas where id = 2 union select a.id, a.geom from r join areas a on st_intersects(a.geom, r.geom)) select id from r;
with recursive r as (select id, v, array[id] path from sites union all select p.id, p.v, path || p.id from r, points p where p.id = r.v and p.id <> all (path)) select path from r;
select null union select 1 union all select 2.5 union select '3' order by 1;
select k from points except all select k from lines intersect all select k from areas;
(select id from sites order by id limit 2) union all (select v from lines order by id desc limit 2) order by id;
values (1, 'a'), (2.5, null) order by 1 desc;
select k, t, count(*), grouping(k), grouping(t, k) from points group by cube (k, t);
select k, t, sum(k) from sites group by grouping sets ((k), (t), ());

-- Windows and sets
select id, row_number() over w, sum(v) over (w rows 1 preceding), lag(v) over (p order by id) from lines window p as (partition by k), w as (p order by v, id);
select k, sum(count(*)) over (order by k), rank() over (order by max(v)) from points group by k;
select * from (select id, k, row_number() over (partition by k order by id) n from points) r where n < 3 and k > 2;
select distinct on (k, t) id from points order by t, k, v desc, id;
select * from generate_series(1, 3) n, unnest(array['a', 'b'], array[1]) with ordinality u (x, y, place);
select id, generate_series(1, k), generate_series(1, 2) from sites;
select generate_series(1, generate_series(1, 3)) order by 1 desc limit 4;
select s.id, n from sites s left join generate_series(3, s.k) n on true;
select l.id, d.path[1], st_x(d.geom) from lines l, st_dumppoints(l.geom) d where l.id < 4;
select id, (d).path, st_y((d).geom) from (select id, st_dumppoints(geom) d from lines) x;
select path, st_astext(geom) from (select (st_dumppoints(geom)).* from lines) d;
select st_astext(g), r.radius from st_point(1, 2) g, st_minimumboundingradius('LINESTRING(0 0, 2 0)') r;
select st_area(st_union(array_agg(geom))), st_npoints(st_collect(array(select geom from sites))) from areas;
select string_agg(id::text, ',') from (select id from points order by v, id) p;
select f_table_name, f_geometry_column, srid from geometry_columns order by 1;

-- A subquery is computed only for the rows that come to it
select id, case when k > 100 then (select id from sites s where s.k = l.k) else 0 end from lines l;
select id, case when k > 100 then (select id from sites) else 0 end from lines;
select id, case when k <> 0 then (select count(*) from sites s where s.v = 10 / l.k) end from lines l;
select id, coalesce(id, (select id from sites s where s.k = l.k)) from lines l;
select id, case k when 1 then (select 10 / l.k) when 0 then 7 when 2 then (select 10 / (l.k - 1)) else (select 10 / (l.k - 2) / l.k) end from lines l;
select id, case when k = 0 then 1 when (select 10 / l.k) > 4 then (select l.v) else (select 10 / l.k) end from lines l;
with x as materialized (select l.id, l.k from lines l join sites s on s.id = l.k) select id from x where 10 / k > 2;

-- An aggregate belongs to the query whose columns it reads
select (select max(p.v) from sites limit 1) from points p;
select k, (select max(p.v) + min(s.v) from sites s) from points p group by k;
select k from points p group by k having exists (select from sites s where s.v = max(p.v) or s.id = count(p.t) - 30);

-- Whole rows
select x, count(x) from unnest(array[1, null]) x (n) group by n;
select s.id, x is null, row_to_json(x) from sites s left join (select k, t from lines) x on x.k = s.v;
select count(x), count(y.*), count(*) from (select k from sites) x full join (select v from lines) y on x.k = y.v;
select id, (id, k) = (select id, k from sites where id = 1), (id, k) < (select s.id, s.k from sites s where s.id = l.v) from lines l;

-- A recursion for each row
select s.id, (with recursive n (i) as (select 1 union all select i + 1 from n where i < s.k) select count(*) from n) from sites s;
select s.id, x.* from sites s, lateral (with recursive n (i, p) as (select s.id, 0::bigint union select l.id, p + s.k from lines l join n on l.id = i + s.k + 1) table n) x;

-- Conditions that imply a search
select count(*) from areas a, areas b where st_area(st_intersection(a.geom, b.geom)) / st_area(a.geom) > 0.2;
select count(*) from areas a, areas b where st_area(st_intersection(a.geom, b.geom)) >= 0;
select count(*), sum(st_length(g)) from (select st_intersection(a.geom, l.geom) g from areas a, lines l) x where not st_isempty(g);
select count(*) from points p, areas a where round(st_distance(p.geom, a.geom)::numeric * 3) <= 4;
select count(*) from points p, areas a where not st_distance(p.geom, a.geom) / 10 > 0.21;
select count(*) from points p, areas a where st_distance(p.geom, a.geom) * -1 < -20.1;
select count(*) from points p, areas a where st_distance(p.geom, a.geom) < greatest(p.k, a.k + 0.2);
select count(*) from lines l, areas a where st_hausdorffdistance(l.geom, a.geom) < 7.1 or l.geom <#> a.geom < 0.5;
select count(*) from points where st_distance(geom, 'POINT(3 3)') < -1;
select count(*) from points where st_distance(geom, 'POINT(3 3)') / 2 < 3.1;
select a.id, b.id from towns a join towns b on st_distancesphere(a.geom, b.geom) < 150000;
select a.id, b.id from towns a join towns b on st_dwithin(a.geom::geography, b.geom::geography, a.v * 3000 + b.k * 10000);
select id from towns order by st_distancesphere(geom, st_point(179, 65, 4326)) / 1000, id limit 5;
select a.id, n.id from towns a, lateral (select id from towns b order by st_distancesphere(a.geom, b.geom), id limit 3) n;
select distinct on (p.id) p.id, s.id from points p left join sites s on st_dwithin(s.geom, p.geom, 5.3) order by p.id, st_distance(p.geom, s.geom), s.id;
select count(*) from points p join areas a on st_x(p.geom) between st_xmin(a.geom) and st_xmax(a.geom) and st_y(p.geom) > st_ymin(a.geom) and st_y(p.geom) < st_ymax(a.geom);
select count(*) from points p join lines l on p.v between l.k and coalesce(l.v, 'infinity'::float8);
select count(*) from points p join lines l on date '2020-01-01' + p.v::int between timestamp '2020-01-01' + l.k * interval '1 day' and date '2020-01-01' + l.v::int;
select count(*) from points tablesample bernoulli (100), sites tablesample system (0);

-- Keys that are sets or subqueries
select (st_dumppoints(geom)).path[1], count(*) from lines group by 1;
select unnest(array[k, v]) x, sum(id), generate_series(1, 2) from sites group by x;
select (select count(*) from sites s where s.k = p.k), count(*) from points p group by (select count(*) from sites s where s.k = p.k);
select (select random()) = (select random()), (select (select random())) = (select (select random()));
select k, st_astext(st_makeline(array_agg(geom order by id desc))), st_area(st_union(array_agg(st_expand(geom, 1)) filter (where v > 35))) from sites group by k;
select * from (select id, row_number() over (partition by k order by v desc, id) n from points) r where n between 2 and 3.5;
select distinct on (k + 1) k + 1, id, generate_series(1, 2) from sites order by k + 1, v, id;

-- Nulls
select id from (select id, nullif(k, 0) > 0 known, k from lines) x where known and 10 / k > 2;
select s.id, l is null, l is not null, not l is null from sites s left join lines l on l.id = s.v;
select id, (k, v) < (select k, v from sites where id = 1), (k, v) >= all (select k, v from sites), (k, t) <> any (select k, t from sites where id = 7) from lines;
select cardinality(array(select s from sites s where s.k = l.k)) from lines l;

-- Empty geometries are alike, a distance may be endless, and cheap conditions guard those on geometry
with s as (select id, st_buffer(geom, -2) g from areas) select a.id, b.id from s a join s b on st_equals(a.g, b.g);
with s as (select id, st_buffer(geom, -2) g from areas) select a.id, b.id from s a join s b on st_orderingequals(a.g, b.g);
with s as (select id, st_buffer(geom, -2) g from areas) select a.id, b.id from s a left join s b on a.g ~= b.g;
select id from areas where st_equals(st_buffer(geom, -2), 'GEOMETRYCOLLECTION EMPTY');
select a.id, b.id from sites a join lines b on st_distance(a.geom, b.geom) < 'infinity'::float8;
select a.id, b.id from sites a join lines b on st_distance(a.geom, b.geom) < case when a.k > 2 then 'nan'::float8 else 3 end;
select count(*) from towns a join towns b on st_distance(a.geom::geography, b.geom::geography) < 'infinity'::float8;
with s as materialized (select id::int, case when id = 1 then geom else st_buffer(geom, 1) end g from sites) select id from s where st_ymin(st_startpoint(st_makeline(g, g))) >= 0 and id::bigint = 1;

-- The catalogue
select srid, auth_name, auth_srid, split_part(srtext, ',', 1) from spatial_ref_sys where srid in (4326, 26918, 32631);
select f_table_name, split_part(srtext, '"', 2) from geometry_columns join spatial_ref_sys using (srid);
select st_asewkt(st_setsrid(st_point(1, 2), find_srid('public', 'towns', 'geom'))), find_srid('', 'areas', 'geom');
select a.srid, b.srid from spatial_ref_sys a join spatial_ref_sys b on b.srid = a.srid + 100 where a.srid between 32601 and 32610;
