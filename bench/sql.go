package main

import (
	"regexp"
	"slices"
)

// sqlQueries go, letter for letter, to Cartouche and to PostGIS. A column named measure is a sum or mean
// of floats, or a computed length or area, and need only be close.
var sqlQueries = []struct{ name, text string }{
	{"totals for every county", `
		select c.key, count(p.key), avg(p.amount) as measure
		from counties c left join points p on st_within(p.geom, c.geom) group by c.key`},
	{"counts by county and kind", `
		select c.key, p.kind, count(*) from points p, counties c where st_contains(c.geom, p.geom) group by 1, 2`},
	{"the dearest point of each county", `
		select distinct on (c.key) c.key, p.key as point from counties c join points p on st_intersects(c.geom, p.geom)
		order by c.key, p.amount desc, p.key`},
	{"length of road in each county", `
		select c.key, sum(st_length(st_intersection(c.geom, r.geom))) as measure
		from counties c join roads r on st_intersects(c.geom, r.geom) group by c.key`},
	{"buildings with no road near", `
		select b.key from buildings b where not exists (select from roads r where st_dwithin(r.geom, b.geom, 0.01))`},
	{"roads near each railway, by a subquery", `
		select w.key, (select count(*) from roads r where st_dwithin(r.geom, w.geom, 0.002)) from railways w where w.key % 5 = 0`},
	{"a distance for each row", `
		select c.key, count(*) from home_cities c join buildings b on st_dwithin(b.geom, c.geom, 0.001 * (c.key % 7))
		group by c.key`},
	{"centroids in counties", `
		select c.key, count(*) from buildings b join counties c on st_contains(c.geom, st_centroid(b.geom)) group by c.key`},
	{"roads that end in another county", `
		select a.key, b.key as other, count(*) from roads r
		join counties a on st_intersects(a.geom, st_startpoint(r.geom)) join counties b on st_intersects(b.geom, st_endpoint(r.geom))
		where a.key <> b.key group by 1, 2`},
	{"the nearest road to each city", `
		select c.key, n.measure from home_cities c,
		lateral (select st_distance(r.geom, c.geom) as measure from roads r order by r.geom <-> c.geom limit 1) n`},
	{"the ten buildings nearest a point", `
		select key from buildings order by geom <-> 'SRID=4326;POINT(-90 40)'::geometry limit 10`},
	{"points within 2 km of railways, as geography", `
		select w.key, count(*) from railways w join points p on st_dwithin(w.geom::geography, p.geom::geography, 2000)
		and p.geom && st_expand(w.geom, 0.05) where w.key % 20 = 0 group by w.key`},
	{"counts in a square grid", `
		select g.i, g.j, count(*) from st_squaregrid(0.25, st_makeenvelope(-125, 25, -66, 49, 4326)) g
		join points p on st_intersects(g.geom, p.geom) group by 1, 2`},
	{"many groups", `
		select key % 200000 as k, count(*), max(amount), sum(amount) as measure from points group by 1`},
	{"distinct names by kind", `
		select kind, count(distinct name), percentile_cont(0.5) within group (order by amount) as measure from points group by kind`},
	{"a join on a key", `
		select b.kind, p.kind as other, count(*) from buildings b join points p on p.key = 3 * b.key
		where b.amount > p.amount group by 1, 2`},
	{"the first three of each group", `
		select key, place from (
			select key, row_number() over (partition by key % 5000 order by amount desc, key) as place from points
		) ranked where place <= 3`},
	{"a moving mean", `
		select key, avg(amount) over (partition by kind order by key rows 50 preceding) as measure from buildings`},
}

func sqlSuite(b *bench) error {
	var rows []row
	for _, q := range sqlQueries {
		layers := b.world.layersNamedIn(q.text)
		rows = append(rows, row{
			name:   q.name,
			ours:   b.query(b.embedded(), layers, "sql", q.text),
			rivals: []entry{b.psql(q.text, layers...)},
		})
	}
	return b.race("SQL, warm", rows)
}

// layersNamedIn returns the layers whose names are words of a query.
func (w *world) layersNamedIn(query string) (names []string) {
	for _, word := range regexp.MustCompile(`\w+`).FindAllString(query, -1) {
		if _, ok := w.layers[word]; ok && !slices.Contains(names, word) {
			names = append(names, word)
		}
	}
	return names
}
