package sdo

import "github.com/paulmach/orb"

// FromOrb converts an orb geometry. A ring or a bound becomes a polygon, and
// nil the null geometry.
func FromOrb(o orb.Geometry) Geometry {
	var g Geometry
	g.addOrb(o)
	return g
}

func (g *Geometry) addOrb(o orb.Geometry) {
	switch o := o.(type) {
	case orb.Point:
		g.addOrbPath(KindPoint, []orb.Point{o})
	case orb.LineString:
		g.addOrbPath(KindLineString, o)
	case orb.Ring:
		g.addOrbPath(KindPolygon, o)
	case orb.Bound:
		g.addOrb(o.ToRing())
	case orb.Polygon:
		if len(o) == 0 {
			g.AddPath(KindPolygon)
			return
		}
		g.addOrbPath(KindPolygon, o[0])
		for _, hole := range o[1:] {
			g.addOrbPath(KindHole, hole)
		}
	case orb.MultiPoint:
		addOrbGroup(g, KindMultiPoint, o)
	case orb.MultiLineString:
		addOrbGroup(g, KindMultiLineString, o)
	case orb.MultiPolygon:
		addOrbGroup(g, KindMultiPolygon, o)
	case orb.Collection:
		addOrbGroup(g, KindCollection, o)
	}
}

func addOrbGroup[Member orb.Geometry](g *Geometry, kind Kind, members []Member) {
	head := len(g.Elements)
	g.AddGroup(kind, 0)
	for _, member := range members {
		if orb.Geometry(member) != nil {
			g.Elements[head].N++
			g.addOrb(member)
		}
	}
}

func (g *Geometry) addOrbPath(kind Kind, points []orb.Point) {
	g.Elements = append(g.Elements, Element{Kind: kind, N: uint32(len(points))})
	for _, p := range points {
		g.XY = append(g.XY, Point{p[0], p[1]})
	}
}

// Orb converts the geometry to orb's types, which have no Z, no M and no empty
// point: one of those becomes nil, and is left out of a group.
func (g Geometry) Orb() orb.Geometry {
	if g.IsNull() {
		return nil
	}
	return g.takeOrb()
}

// takeOrb converts the first member of g and cuts it off.
func (g *Geometry) takeOrb() orb.Geometry {
	switch e := g.Elements[0]; e.Kind {
	case KindPoint:
		if points := g.takeOrbPath(); len(points) > 0 {
			return points[0]
		}
		return nil
	case KindLineString:
		return orb.LineString(g.takeOrbPath())
	case KindPolygon:
		polygon := orb.Polygon{g.takeOrbPath()}
		for g.Kind() == KindHole {
			polygon = append(polygon, g.takeOrbPath())
		}
		if e.N == 0 {
			return orb.Polygon{}
		}
		return polygon
	case KindMultiPoint:
		return orb.MultiPoint(takeOrbGroup[orb.Point](g))
	case KindMultiLineString:
		return orb.MultiLineString(takeOrbGroup[orb.LineString](g))
	case KindMultiPolygon:
		return orb.MultiPolygon(takeOrbGroup[orb.Polygon](g))
	}
	return orb.Collection(takeOrbGroup[orb.Geometry](g))
}

func takeOrbGroup[Member orb.Geometry](g *Geometry) []Member {
	n := g.Elements[0].N
	g.Elements = g.Elements[1:]
	members := make([]Member, 0, n)
	for range n {
		if member, ok := g.takeOrb().(Member); ok {
			members = append(members, member)
		}
	}
	return members
}

func (g *Geometry) takeOrbPath() []orb.Point {
	points := make([]orb.Point, g.Elements[0].N)
	for i := range points {
		points[i] = orb.Point{g.XY[i].X, g.XY[i].Y}
	}
	g.Elements, g.XY = g.Elements[1:], g.XY[len(points):]
	return points
}
