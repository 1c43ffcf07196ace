package crs

import (
	"math"
	"slices"

	"cartouche/sdo"
)

// Box returns a box around the image of every point of b. Where that cannot be
// bounded, because b passes the edge of a map, it returns the whole target.
func (t *Transform) Box(b sdo.Box) sdo.Box {
	if t.identity || b.IsEmpty() {
		return b
	}
	limit := sdo.Box{MinX: -math.MaxFloat64, MinY: -math.MaxFloat64, MaxX: math.MaxFloat64, MaxY: math.MaxFloat64}
	if half := 180 / t.to.angular.size; t.to.kind == geographic {
		limit = sdo.Box{MinX: -half, MinY: -half / 2, MaxX: half, MaxY: half / 2}
		if t.sameFrame { // longitudes may pass unwrapped
			limit.MinX, limit.MaxX = min(b.MinX, -half), max(b.MaxX, half)
		}
	}
	if pole := 90 / t.from.angular.size; t.from.kind == geographic {
		b.MinY, b.MaxY = max(b.MinY, -pole), min(b.MaxY, pole)
	}
	var o outline
	t.sample(b, &o)
	image := t.image(&o, t.steps)
	if t.gridWays != nil || t.steps.gridNames() != "" {
		image = t.imageByGrid(&o, image)
	}
	if t.sameFrame {
		image = image.Union(b)
	}
	if !finite(image.MinX+image.MinY+image.MaxX+image.MaxY) || slices.ContainsFunc(t.torn, b.Holds) {
		return limit
	}
	return sdo.Box{MinX: max(image.MinX, limit.MinX), MinY: max(image.MinY, limit.MinY), MaxX: min(image.MaxX, limit.MaxX), MaxY: min(image.MaxY, limit.MaxY)}
}

const outlineSteps = 32

// outline is the sides of a box, and any pole inside it, sampled in radians.
type outline struct {
	lines        [6][outlineSteps + 1]sdo.Point
	count, steps int
}

func (o *outline) line(i int) []sdo.Point { return o.lines[i][:o.steps+1] }

func (t *Transform) sample(b sdo.Box, o *outline) {
	o.steps = outlineSteps
	if max(b.MaxX-b.MinX, b.MaxY-b.MinY) < 1e-3*t.source.size {
		o.steps = 2
	}
	corners := [...]sdo.Point{{X: b.MinX, Y: b.MinY}, {X: b.MaxX, Y: b.MinY}, {X: b.MaxX, Y: b.MaxY}, {X: b.MinX, Y: b.MaxY}}
	for ; o.count < len(corners); o.count++ {
		for i := range o.steps + 1 {
			p := &o.lines[o.count][i]
			p.X, p.Y = t.source.toGlobe(between(corners[o.count], corners[(o.count+1)%4], float64(i)/float64(o.steps)))
		}
	}
	for _, pole := range [...]float64{-math.Pi / 2, math.Pi / 2} {
		if t.from.kind == geographic || !b.Holds(t.source.draw(0, pole)) {
			continue
		}
		for i := range o.steps + 1 {
			o.lines[o.count][i] = sdo.Point{X: t.target.meridian + (2*float64(i)/float64(o.steps)-1)*math.Pi, Y: pole}
		}
		o.count++
	}
}

// area returns a generous area of use around the outline.
func (o *outline) area() sdo.Box {
	b := sdo.EmptyBox()
	for i := range o.count {
		b = b.Union(sdo.BoxOf(o.line(i)))
	}
	const margin = 1
	b = sdo.Box{MinX: b.MinX/degree - margin, MinY: max(b.MinY/degree-margin, -90), MaxX: b.MaxX/degree + margin, MaxY: min(b.MaxY/degree+margin, 90)}
	if b.MinX < -180 || b.MaxX > 180 {
		b.MinX, b.MaxX = -180, 180
	}
	return b
}

// image returns a box around an outline as moved by every shift that a point inside it may get.
func (t *Transform) image(o *outline, steps way) sdo.Box {
	image := sdo.EmptyBox()
	if len(steps) == 0 {
		for i := range o.count {
			t.enclose(o.line(i), &image)
		}
		return image
	}
	area := o.area()
	for i, by := range steps[0].shifts {
		if i == len(steps[0].shifts)-1 || overlap(area, by.area) > 0 {
			image = image.Union(t.imageAfter(*o, by, steps))
		}
	}
	return image
}

// imageByGrid widens the image of an outline to hold what grids make of it.
func (t *Transform) imageByGrid(o *outline, image sdo.Box) sdo.Box {
	// Between the samples, a grid may stray this far from a smooth course.
	const wander = 30 * metre
	for _, side := range [...]float64{-wander, wander} {
		for i := range o.count {
			moved := o.lines[i]
			for j, p := range o.line(i) {
				lon, lat := t.shifted(p.X, p.Y)
				if !finite(lon) {
					lon, lat = p.X, p.Y
				}
				moved[j] = sdo.Point{X: lon + side/max(math.Cos(lat), 0.01), Y: max(-math.Pi/2, min(lat+side, math.Pi/2))}
			}
			t.enclose(moved[:o.steps+1], &image)
		}
	}
	return image
}

func (t *Transform) imageAfter(o outline, by *shift, steps way) sdo.Box {
	for i := range o.count {
		for j, p := range o.line(i) {
			o.lines[i][j].X, o.lines[i][j].Y = steps[0].apply(by, p.X, p.Y)
		}
	}
	return t.image(&o, steps[1:])
}

// enclose adds a sampled line to image. Between samples a smooth line strays by
// an eighth of their second difference, and a cusp or a jump by no more than all of it.
func (t *Transform) enclose(line []sdo.Point, image *sdo.Box) {
	rounding := 1e-9 * t.target.size
	var three [3]sdo.Point
	for i, p := range line {
		three = [3]sdo.Point{three[1], three[2], t.target.fromGlobe(p.X, p.Y)}
		if i < 2 {
			continue
		}
		x, y := math.Abs(three[0].X-2*three[1].X+three[2].X)+rounding, math.Abs(three[0].Y-2*three[1].Y+three[2].Y)+rounding
		b := sdo.BoxOf(three[:])
		*image = image.Union(sdo.Box{MinX: b.MinX - x, MinY: b.MinY - y, MaxX: b.MaxX + x, MaxY: b.MaxY + y})
	}
}
