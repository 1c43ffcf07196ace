package crs

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// modern reports whether a datum has the ellipsoid of the satellite age. Most such
// datums lie within a few metres of one another, but Greece's is 300 m from the rest.
func (d *datum) modern() bool {
	return d.sameFigure(&datum{a: 6378137, inverseFlattening: 298.257222101})
}

// route finds the steps between two systems' datums: EPSG's direct shifts, or
// else the most accurate pair that meets at a third datum and covers most of
// their area. It reports false if there is no way.
func route(from, to *CRS) (way, bool) {
	a, b := &from.datum, &to.datum
	if from.hasOwnShift() || to.hasOwnShift() {
		// A shift that only one of them states is not needed within their datum.
		within := from.hasOwnShift() != to.hasOwnShift() && a.code != 0 && a.greenwich == b.greenwich && a.code != wgs84Datum
		if within || a.sameFigure(b) && from.sameOwnShift(to) {
			return nil, true
		}
		return throughWGS84(from, to)
	}
	if a.same(b) || a.code != 0 && a.greenwich == b.greenwich {
		return nil, true
	}
	out, in := shiftsFrom(a, false), shiftsFrom(b, true)
	direct := out[b.greenwich]
	if b.code == 0 {
		direct = in[a.greenwich]
	} else if b.code != b.greenwich {
		direct = append(direct, out[b.code]...)
	}
	if s := newStep(a, b, direct, from.area, to.area); s != nil {
		return way{s}, true
	}
	var best way
	accuracy := math.Inf(1)
	for _, code := range slices.Sorted(maps.Keys(out)) {
		if in[code] == nil {
			continue
		}
		pivot := datumOf(datumTable.find(code))
		if isDetour(a, &pivot, b) {
			continue
		}
		first, second := newStep(a, &pivot, out[code], from.area, to.area), newStep(&pivot, b, in[code], from.area, to.area)
		if first == nil || second == nil || overlap(first.main().area, second.main().area, from.area, to.area) < overlap(from.area, to.area)/2 {
			continue
		}
		if sum := first.main().accuracy + second.main().accuracy; sum < accuracy {
			best, accuracy = way{first, second}, sum
		}
	}
	if best != nil {
		return best, true
	}
	return throughWGS84(from, to)
}

// isDetour reports whether a way between modern datums leads through an old survey, which only adds error.
func isDetour(from, pivot, to *datum) bool { return from.modern() && to.modern() && !pivot.modern() }

// throughWGS84 joins each system's own best way to WGS 84, wherever the other lies.
func throughWGS84(from, to *CRS) (steps way, ok bool) {
	hub := datumOf(datumTable.find(wgs84Datum))
	for i, c := range [...]*CRS{from, to} {
		var shifts []*shift
		switch v := c.toWGS84; {
		case isNullGrid(c.grids):
			continue
		case c.grids != "":
			shifts = []*shift{ownGrids(c, i == 1)}
		case v != nil:
			s := newShift([10]float64{v[0], v[1], v[2], v[3] * arcSecond, v[4] * arcSecond, v[5] * arcSecond, v[6] / 1e6}, false, i == 1)
			s.name = "TOWGS84 of " + c.title()
			shifts = []*shift{s}
		case c.datum.code == wgs84Datum:
			continue
		default:
			shifts = shiftsFrom(&c.datum, i == 1)[wgs84Datum]
		}
		ends := [2]*datum{&c.datum, &hub}
		s := cmp.Or(newStep(ends[i], ends[1-i], shifts, c.area), newStep(ends[i], ends[1-i], shifts))
		if s == nil {
			return nil, false
		}
		steps = append(steps, s)
	}
	return steps, true
}

// nearly joins datums that route cannot. It takes each as far as WGS 84 if it can, and
// returns the datums between which no shift is known, or nil. It gives no steps if
// one of those is old.
func nearly(from, to *CRS) (steps way, gap []*datum) {
	hub := lookup(wgs84)
	out, knownOut := route(from, hub)
	in, knownIn := route(hub, to)
	gap = []*datum{&from.datum, &to.datum}
	switch {
	case knownOut && knownIn:
		gap = nil
	case knownOut && !to.datum.old():
		gap[0] = &hub.datum
	case knownIn && !from.datum.old():
		gap[1] = &hub.datum
	default:
		return nil, gap
	}
	return append(out, in...), gap
}

// old reports whether doing without a datum's shift usually costs more than a few metres.
// A sphere is no survey's datum: by custom it takes latitudes as they are.
func (d *datum) old() bool { return !d.modern() && d.flattening() != 0 }
