-- create from queries
create extension if not exists postgis;
set work_mem = '64MB';
begin;
drop table if exists spots, cells;
create table spots as select i as id, i % 7 as kind, ST_SetSRID(ST_MakePoint(i * 37 % 1000, i * 91 % 997), 27700) as geom, 'n' || i as name
  from generate_series(1, 3000) i;
create index spots_geom on spots using gist (geom);
create table cells (id, outline) as select x * 4 + y, ST_MakeEnvelope(x * 250, y * 250, x * 250 + 249.5, y * 250 + 249.5, 27700)
  from generate_series(0, 3) x, generate_series(0, 3) y;
create table if not exists cells as select 1;
analyze spots;
commit;
-- then
select c.id, count(*), sum(s.kind) / count(*) from cells c join spots s on ST_Intersects(c.outline, s.geom) group by 1 order by 1;
select a, b, ST_AsEWKT(c), d from spots s(a, b, c, d) order by 1 limit 5;
select f_geometry_column::text from geometry_columns where f_table_name in ('spots', 'cells') order by 1;

-- update from a spatial join
alter table spots add column cell int, add share numeric(6,2) default 1.005;
update spots s set cell = c.id, share = share * c.id / 3 from cells c where ST_Contains(c.outline, s.geom);
alter table cells add column if not exists n bigint;
alter table cells add column if not exists n bigint;
update cells set n = (select count(*) from spots where ST_DWithin(geom, outline, 10));
-- then
select s.id, cell, share, n from spots s left join cells c on c.id = s.cell order by 1;

-- an update reads the old rows
update spots set id = kind, kind = id, name = name || id where id <= 600;
update spots set (id, kind) = (kind, id) where kind > 6;
update spots s set name = o.name from spots o where o.id = s.id + 1 and s.id > 2000;
update cells set n = n - (select min(n) from cells);
-- then
select id, kind, name from spots order by 1, 2, 3;
select id, n from cells order by 1;

-- geometries move, a few and many
update spots set geom = ST_Translate(geom, 100, 3) where id % 100 = 0;
update spots set geom = null where id % 101 = 0;
update spots set geom = ST_Translate(geom, -50, 1) from cells where ST_Intersects(outline, geom) and cells.id < 9;
update spots set geom = 'SRID=27700;POINT(5 5)' where id = 1234;
-- then
select c.id, count(*) from cells c join spots s on ST_Intersects(c.outline, s.geom) group by 1 order by 1;
select id, ST_AsText(geom) from spots where geom && ST_MakeEnvelope(0, 0, 60, 60, 27700) order by 1, 2;

-- delete
delete from spots using cells c where ST_Intersects(c.outline, geom) and c.id in (0, 5, 10, 15);
delete from spots where id in (select max(id) from spots group by cell);
with spots as (select 3 as kind) delete from spots s using spots w where s.kind = w.kind;
delete from cells where false;
delete from spots a using spots b where a.cell = b.cell and a.id = b.id + 11;
-- then
select id, kind, ST_AsText(geom) from spots order by 1, 2, 3;

-- insert, with the geometry in the middle
insert into spots values (9001, 1, ST_SetSRID(ST_Point(1, 2), 27700), 'one'), (9002, null, null, default);
insert into spots (name, id) values ('two', 9003);
insert into spots (name, id) values (3, '9004');
insert into spots select id + 10000, kind, ST_Translate(geom, 1, 1), name, cell, 2.555 from spots;
with twice as (select id + 20000 id, geom from spots limit all) insert into spots (geom, id) select geom, id from twice;
insert into spots (id) select 1 where false;
-- then
select id, kind, ST_AsEWKT(geom), name, cell, share from spots order by 1, 2, 3, 4;

-- assignment casts and defaults
create table kinds (i int, b bigint, r float8, n numeric, m numeric(5,1), t text, v varchar(9) default 'a' || 'b', d date, s timestamp(0),
  ok boolean default (1 < 2), j jsonb, y bytea);
insert into kinds (i, b, r, n, m, t, d, s) values (2.5, 2.5::float8, 1 / 3.0, 0.1::float8, 1.25, 1.50, timestamp '2024-03-01 23:00', date '2024-01-02'),
  ('7', -3.5, 2, 7, -0.04, true, '2024-02-29', '2024-01-01 10:00:00.7');
insert into kinds (i, j, y, v, ok) select 9, '{"b":1,  "a":2}', '\x0102', null, 'no';
update kinds set i = i * 1.5, t = t || i, m = m / 3 where i > 3;
update kinds set v = default, r = null where i > 11;
-- then
select i, b, r::text, n::text, m::text, t, v, d::text, s::text, ok::text, j::text, y::text from kinds order by 1;

-- types that no field has
create table trips as select i, interval '1 hour' * i * i as took, array[i, 12 - i] as legs, time '10:00' + interval '1 min' * i as at,
  ST_SetSRID(ST_Point(i, 50), 4326)::geography as geog, ST_SetSRID(ST_Point(i, 51), 4326)::geography as goal, 0.5::real * i::real as f
  from generate_series(1, 11) i;
update trips set took = took * 2, legs = legs || 5 where i > 6;
insert into trips values (12, '90 minutes', '{1}', '09:00', 'POINT(3 3)', 'POINT(4 4)', 0.1);
-- then
select i, took::text, legs[2], cardinality(legs), at::text, round(ST_Distance(geog, goal))::int, f::text from trips order by trips.took;
select sum(took)::text, sum(i) / count(*) from trips;

-- a plain table gets its geometry
create table places (name text, lon float8, lat float8);
insert into places values ('a', 1, 51);
insert into places values ('b', 2, 52);
insert into places values ('c', null, null);
alter table places add column the_geom geometry(Point, 4326);
update places set the_geom = ST_SetSRID(ST_MakePoint(lon, lat), 4326);
alter table places add column flat geometry;
update places set flat = ST_Transform(the_geom, 3857);
create table loose (g geometry, id int);
insert into loose select flat, 1 from places;
-- then
select name, ST_AsEWKT(the_geom), round(ST_Y(flat))::int, case when flat is not null then ST_SRID(flat) end from places order by 1;
select ST_SRID(g), round(ST_X(g))::int from loose where g is not null order by 2;

-- temporary tables
create temp table near as select id, geom from spots where kind = 1;
create temporary table cells (id int, label text default 'none');
insert into cells values (1), (2), (3);
update cells set label = 'cell ' || id where id > 1;
delete from near where id > 10000;
alter table near add twice int default 2;
create table kept as select label, count(*) n, sum(twice) twice from cells join near on near.id % 4 = cells.id
  where ST_Intersects(geom, ST_MakeEnvelope(0, 0, 500, 500, 27700)) group by 1;
drop table cells, near;
insert into kept select 'all', count(*) from cells;
-- then
select * from kept order by 1;

-- drop, and make again
drop table kept;
create table kept as select 1 as one;
drop table kept cascade;
create table kept as select id, outline from cells with no data;
insert into kept select id, outline from cells where id < 3;
truncate places;
insert into places (name) values ('again');
-- then
select id, ST_Area(outline)::text, (select string_agg(name, ',') from places) from kept order by 1;

-- an insert that is a load
insert into spots (id, geom) select -i, ST_SetSRID(ST_Point(i % 300, i / 300), 27700) from generate_series(1, 50000) i;
update spots set kind = 9 where ST_DWithin(geom, ST_SetSRID(ST_Point(10, 10), 27700), 3.5);
-- then
select kind, count(*), sum(share)::text from spots group by 1 order by 1;
