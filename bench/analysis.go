package main

func analysisSuite(b *bench) error {
	query := func(left, right string, args ...string) entry {
		return b.query(b.embedded(), []string{left, right}, args...)
	}
	nearest := func(from string) entry {
		return query("buildings", from, "nearest", "buildings", "--from", from, "-k", "5", "--fields", "left.key,right.key,distance")
	}
	loosely := func(slack float64, e entry) entry {
		e.slack = slack
		return e
	}
	return b.race("Analysis, warm", []row{{
		name: "5 nearest of 500k buildings for 170k cities among them",
		ours: nearest("home_cities"),
		// The operator ranks on a sphere, so now and then its fifth is our sixth.
		rivals: []entry{loosely(0.01, b.psql(`select a.key, b.key, st_distance(a.geom, b.geom) as distance from home_cities_geography a,
			lateral (select key, geom from buildings_geography n order by n.geom <-> a.geom limit 5) b`, "home_cities"+onGround, "buildings"+onGround))},
	}, {
		// From far away, PostGIS' index prunes so little that it would take hours.
		name: "5 nearest for 170k cities, most of them overseas (Cartouche alone)",
		ours: nearest("cities"),
	}, {
		name: "points within 500 m of roads",
		ours: query("roads", "points", "join", "points", "roads", "--within", "500m", "--fields", "right.key,left.key"),
		rivals: []entry{
			// Its edges are great circles, a few millimetres from ours.
			loosely(1e-4, b.psql("select a.key, b.key from roads_geography a join points_geography b on st_dwithin(a.geom, b.geom, 500)",
				"roads"+onGround, "points"+onGround)),
			// It measures on a map.
			loosely(0.02, b.pandas("within_500m", "roads", "dwithin", "points")),
		},
	}, {
		name: "points counted by county",
		ours: query("counties", "points", "join", "counties", "points", "--summarize", "count", "--fields", "left.key,count"),
		rivals: []entry{
			b.pandas("count", "counties", "intersects", "points"),
			b.psql("select a.key, count(b.key) from counties a left join points b on st_intersects(a.geom, b.geom) group by a.key", "counties", "points"),
		},
	}, {
		name: "exact sums of decimals, by kind of point",
		ours: b.query(b.embedded(), []string{"points"}, "export", "points", "--group-by", "kind",
			"--summarize", "sum:cast(amount as decimal) * 1.075 as total"),
		rivals: []entry{b.psql("select kind, sum(amount::numeric * 1.075) as total from points group by kind", "points")},
	}, {
		name: "counties with points in Web Mercator",
		ours: query("counties", "mercator", "join", "counties", "mercator", "--fields", "left.key,right.key"),
		// The peers move the smaller layer, and only its vertices, which bends its edges.
		rivals: []entry{
			loosely(5e-4, b.pandas("join", "counties", "intersects", "mercator")),
			loosely(5e-4, b.psql("select a.key, b.key from counties a join mercator b on st_intersects(st_transform(a.geom, 3857), b.geom)", "counties", "mercator")),
		},
	}, {
		name:  "intersection of roads with counties",
		check: check{cut: true},
		ours:  query("roads", "counties", "join", "roads", "counties", "--intersection", "--fields", "right.key,left.key,geometry"),
		rivals: []entry{
			b.pandas("cut", "counties", "intersects", "roads"),
			b.psql(`select a.key, b.key, st_astext(case when st_containsproperly(a.geom, b.geom) then b.geom else st_intersection(a.geom, b.geom) end) as geometry
				from counties a join roads b on st_intersects(a.geom, b.geom)`, "counties", "roads"),
		},
	}})
}
