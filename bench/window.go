package main

import (
	"fmt"

	"cartouche/sdo"
)

const featureFields = "key,name,kind,amount,geometry"

func windowSuite(b *bench) error {
	state := sdo.Box{MinX: -100, MinY: 35, MaxX: -92, MaxY: 41}.Geometry()
	var nation sdo.Geometry
	b.world.mosaic("nation", sdo.Box{MinX: -120, MinY: 27, MaxX: -78, MaxY: 46}, 1, 1, 200)(&nation, nil, 0)
	var rows []row
	for _, name := range []string{"points", "roads", "buildings"} {
		rows = append(rows,
			b.windowRow(b.embedded(), name, "town", b.world.town()),
			b.windowRow(b.embedded(), name, "state", state.String()),
			b.windowRow(b.embedded(), name, "nation", nation.String()))
	}
	return b.race("Windows, warm", rows)
}

// around returns a square window on a place.
func around(p sdo.Point, radius float64) sdo.Box {
	return sdo.BoxOf([]sdo.Point{at(p.X-radius, p.Y-radius), at(p.X+radius, p.Y+radius)})
}

// town returns the WKT of a window about 30 km across.
func (w *world) town() string { return around(w.home[0], 0.15).Geometry().String() }

func (b *bench) windowRow(s store, name, size, wkt string) row {
	return row{
		name: name + " in a " + size,
		ours: b.query(s, []string{name}, "window", name, "--wkt", wkt, "--fields", featureFields),
		rivals: []entry{b.psql(fmt.Sprintf(
			"select key, name, kind, amount, st_astext(geom) as geometry from %s where st_intersects('SRID=4326;%s'::geometry, geom)", name, wkt), name)},
	}
}
