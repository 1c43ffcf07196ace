package picture

import (
	"math"
	"slices"

	"cartouche/index"
	"cartouche/sdo"
)

// canvas is a picture in the making. It takes a page's units, and keeps nothing
// of the paths that it is given.
type canvas interface {
	// fill paints inside closed rings, of which holes wind the other way.
	fill(rings [][]sdo.Point, c colour, opacity float64)
	stroke(paths [][]sdo.Point, c colour, width float64)
	dot(at sdo.Point, c colour, radius float64)
	// text starts at a point of its baseline.
	text(at sdo.Point, text string, size float64, c colour)
	finish() error
}

const areaOpacity = 0.88

// pen draws geometries, leaving out what the pixels could not show.
type pen struct {
	canvas
	page
	radius, lineWidth, edgeWidth float64
	// dotted marks the pixels that have a point, and specked those that have a
	// line or area of no more than a pixel.
	dotted, specked index.Set

	vertices     []sdo.Point
	rings, lines [][]sdo.Point
	ringsBox     sdo.Box
}

// newPen returns a pen whose marks get finer as the points, lines and areas get more.
func newPen(c canvas, p page, counts [3]int64) *pen {
	between := func(most, least float64, count int64) float64 {
		return most + (least-most)*min(max(math.Log10(float64(count+1))-1.5, 0)/3.5, 1)
	}
	words := p.pixelsWide*p.pixelsHigh/64 + 1
	return &pen{canvas: c, page: p, dotted: make(index.Set, words), specked: make(index.Set, words),
		radius: between(4.5, 0.7, counts[0]), lineWidth: between(2.5, 0.6, counts[1]),
		edgeWidth: between(1, 0.3, counts[2])}
}

// isNew marks a point's pixel, and reports whether it had no mark.
func (p *pen) isNew(marks index.Set, at sdo.Point) bool {
	pixel := uint32(min(max(int(at.Y*p.zoom), 0), p.pixelsHigh-1)*p.pixelsWide +
		min(max(int(at.X*p.zoom), 0), p.pixelsWide-1))
	fresh := !marks.Has(pixel)
	marks.Add(pixel)
	return fresh
}

// trace puts a geometry's lines and rings on the page, and passes on its points
// and the paths that are no larger than one.
func (p *pen) trace(g *sdo.Geometry, point func(at sdo.Point, kind sdo.Kind)) {
	p.vertices, p.rings, p.lines, p.ringsBox = slices.Grow(p.vertices[:0], len(g.XY)), p.rings[:0],
		p.lines[:0], sdo.EmptyBox()
	for kind, path := range g.Paths() {
		box := sdo.BoxOf(path)
		shift, start := p.shift(box), len(p.vertices)
		if max((box.MaxX-box.MinX)*p.scale.X, (box.MaxY-box.MinY)*p.scale.Y)*p.zoom < 1 {
			if kind != sdo.KindHole {
				point(p.place(sdo.Point{X: path[0].X + shift, Y: path[0].Y}), kind)
			}
			continue
		}
		var last sdo.Point
		area := 0.0
		for i, v := range path {
			at := p.place(sdo.Point{X: v.X + shift, Y: v.Y})
			if i == 0 || i == len(path)-1 || (math.Abs(at.X-last.X)+math.Abs(at.Y-last.Y))*p.zoom > 0.6 {
				p.vertices, area, last = append(p.vertices, at), area+last.X*at.Y-at.X*last.Y, at
			}
		}
		placed := p.vertices[start:]
		if !kind.IsRing() {
			p.lines = append(p.lines, placed)
			continue
		}
		if (area < 0) != (kind == sdo.KindHole) {
			slices.Reverse(placed)
		}
		p.rings, p.ringsBox = append(p.rings, placed), p.ringsBox.Union(sdo.BoxOf(placed))
	}
}

func (p *pen) feature(g *sdo.Geometry, c colour) {
	p.trace(g, func(at sdo.Point, kind sdo.Kind) {
		switch {
		case kind != sdo.KindPoint:
			if p.isNew(p.specked, at) {
				p.dot(at, c, 0.7/p.zoom)
			}
		case p.isNew(p.dotted, at):
			if p.radius > 2.5 {
				p.dot(at, white, p.radius+0.9)
			}
			p.dot(at, c, p.radius)
		}
	})
	if len(p.rings) > 0 {
		p.fill(p.rings, c, areaOpacity)
		if b := p.ringsBox; max(b.MaxX-b.MinX, b.MaxY-b.MinY) > 3 {
			c = c.towards(inkColour, 0.55)
		}
		p.stroke(p.rings, c, p.edgeWidth)
	}
	if len(p.lines) > 0 {
		p.stroke(p.lines, c, p.lineWidth)
	}
}

func (p *pen) window(g *sdo.Geometry) {
	p.trace(g, func(at sdo.Point, _ sdo.Kind) {
		p.stroke([][]sdo.Point{{{X: at.X - 7, Y: at.Y}, {X: at.X + 7, Y: at.Y}},
			{{X: at.X, Y: at.Y - 7}, {X: at.X, Y: at.Y + 7}}}, windowColour, 2)
	})
	if outline := append(p.rings, p.lines...); len(outline) > 0 {
		p.stroke(outline, windowColour, 1.8)
	}
}

// tileSet gathers the tiles that are large enough to see, of which a page has few.
type tileSet struct {
	tiler    index.Tiler
	cover    []index.Tile
	seen     map[index.Tile]bool
	boxes    []sdo.Box // on the page
	tooSmall bool
}

func (s *tileSet) add(tiling index.Tiling, g *sdo.Geometry, p *page) {
	if s.seen == nil {
		s.seen, s.tiler.Tiling = map[index.Tile]bool{}, tiling
	}
	s.cover = s.tiler.Cover(s.cover[:0], g)
	for _, tile := range s.cover {
		if s.seen[tile] {
			continue
		}
		b, f := tiling.Bounds(tile), p.frame
		from, to := p.place(sdo.Point{X: b.MinX + p.shift(b), Y: b.MaxY}),
			p.place(sdo.Point{X: b.MaxX + p.shift(b), Y: b.MinY})
		if min(to.X-from.X, to.Y-from.Y)*p.zoom < 3 {
			s.tooSmall = true
			continue
		}
		s.seen[tile] = true
		b = sdo.Box{MinX: max(from.X, f.MinX), MinY: max(from.Y, f.MinY), MaxX: min(to.X, f.MaxX), MaxY: min(to.Y, f.MaxY)}
		if !b.IsEmpty() {
			s.boxes = append(s.boxes, b)
		}
	}
}

func (s *tileSet) draw(c canvas) {
	for _, b := range s.boxes {
		c.fill(ringOf(b), tileColour, 0.06)
		c.stroke(ringOf(b), tileColour, 0.6)
	}
}
