package picture

import (
	"math"

	"cartouche/crs"
	"cartouche/sdo"
)

// extent bounds geometries as they are, and also with the western hemisphere
// moved past 180°, which is the narrower for a result that crosses there.
type extent struct{ plain, turned sdo.Box }

func newExtent() extent { return extent{sdo.EmptyBox(), sdo.EmptyBox()} }

func isWestern(b sdo.Box) bool { return b.MinX+b.MaxX < 0 }

func (e *extent) add(g *sdo.Geometry) {
	for _, path := range g.Paths() {
		b := sdo.BoxOf(path)
		e.plain = e.plain.Union(b)
		if isWestern(b) {
			b.MinX, b.MaxX = b.MinX+360, b.MaxX+360
		}
		e.turned = e.turned.Union(b)
	}
}

// page is where things go. Its unit is a pixel at the usual size, with y downwards.
type page struct {
	pixelsWide, pixelsHigh int
	zoom                   float64 // pixels to the unit
	width, height          float64
	frame                  sdo.Box // of the map

	system  *crs.CRS
	degrees bool
	turned  bool
	centre  sdo.Point // in the features' coordinates
	scale   sdo.Point // units to one of theirs
}

// Room around the frame, and for the legend.
const (
	margin     = 16
	labelRoom  = 60 // on the left
	headerRoom = 44
	footerRoom = 52
	entryRoom  = 21
	symbolRoom = 26
)

func layOut(o Options, e extent, system *crs.CRS, legend []entry) page {
	p := page{pixelsWide: o.Width, pixelsHigh: o.Height, system: system,
		degrees: system != nil && system.Geographic() && system.Unit() > 110_000}
	box := e.plain
	p.turned = p.degrees && e.turned.MaxX-e.turned.MinX < 0.7*(box.MaxX-box.MinX)
	if p.turned {
		box = e.turned
	}
	if box.IsEmpty() {
		box = sdo.Box{}
	}
	p.centre = sdo.Point{X: box.MinX/2 + box.MaxX/2, Y: box.MinY/2 + box.MaxY/2}
	aspect, least := 1.0, 50.0 // least is the reach of a map of one point
	if p.degrees {
		least = 0.0005
		if box.MaxX-box.MinX < 270 { // a degree of longitude as long as it is in the middle
			aspect = max(math.Cos(p.centre.Y*math.Pi/180), 0.1)
		}
	}
	reach := sdo.Point{X: (box.MaxX/2 - box.MinX/2) * aspect, Y: box.MaxY/2 - box.MinY/2}
	if noise := max(math.Abs(p.centre.X), math.Abs(p.centre.Y), 1e-100) * 1e-11; max(reach.X, reach.Y) < noise {
		reach = sdo.Point{X: max(least, noise), Y: max(least, noise)}
	}

	legendRoom := 0.0
	for _, e := range legend {
		legendRoom = max(legendRoom, margin+symbolRoom+textWidth(e.label, textSize)+2)
	}
	if o.Width == 0 {
		const wide, tall = 1200, 900
		high := (wide-labelRoom-margin-min(legendRoom, wide/4))*reach.Y/reach.X + headerRoom + footerRoom + margin
		p.pixelsWide, p.pixelsHigh = wide, int(min(max(high, 420), tall))
		if high > tall {
			p.pixelsWide = int(min(max((tall-headerRoom-footerRoom)*reach.X/reach.Y+labelRoom+3*margin+legendRoom, 720),
				wide))
		}
	}
	// Text grows with a large picture, and shrinks a little with a small one.
	p.zoom = max(min(float64(p.pixelsWide)/1200, float64(p.pixelsHigh)/420),
		min(float64(p.pixelsWide)/400, float64(p.pixelsHigh)/300, 1))
	p.width, p.height = float64(p.pixelsWide)/p.zoom, float64(p.pixelsHigh)/p.zoom
	p.frame = sdo.Box{MinX: labelRoom, MinY: headerRoom,
		MaxX: math.Round(p.width - margin - min(legendRoom, p.width/4)), MaxY: math.Round(p.height - footerRoom)}
	scale := min(((p.frame.MaxX-p.frame.MinX)/2-margin)/reach.X, ((p.frame.MaxY-p.frame.MinY)/2-margin)/reach.Y)
	p.scale = sdo.Point{X: scale * aspect, Y: scale}
	return p
}

func (p *page) place(at sdo.Point) sdo.Point {
	return sdo.Point{X: (p.frame.MinX+p.frame.MaxX)/2 + (at.X-p.centre.X)*p.scale.X,
		Y: (p.frame.MinY+p.frame.MaxY)/2 - (at.Y-p.centre.Y)*p.scale.Y}
}

// shift returns what to add to the x of a path with this box.
func (p *page) shift(b sdo.Box) float64 {
	if p.turned && isWestern(b) {
		return 360
	}
	return 0
}

// nice returns the largest of 1, 2 and 5 times a power of ten that is at most v.
func nice(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, step := range [...]float64{5, 2} {
		if step*power <= v {
			return step * power
		}
	}
	return power
}

// gridLine is a round coordinate, and where it is on the page.
type gridLine struct {
	at    float64
	label string
}

// gridLines returns the lines across the x axis, and those across the y axis.
func (p *page) gridLines() (lines [2][]gridLine) {
	f := p.frame
	for axis, a := range [2]struct{ centre, scale, from, to float64 }{{p.centre.X, p.scale.X, f.MinX, f.MaxX},
		{p.centre.Y, -p.scale.Y, f.MinY, f.MaxY}} {
		step := nice(230 / math.Abs(a.scale))
		if p.degrees && step > 10 {
			step = 30 * math.Round((step+10)/30)
		}
		for i := -50.0; i <= 50; i++ {
			v := (math.Round(a.centre/step) + i) * step
			at := (a.from+a.to)/2 + (v-a.centre)*a.scale
			if !(at > a.from && at < a.to) || p.degrees && axis == 1 && math.Abs(v) > 90 {
				continue
			}
			label := rounded(v, step)
			if p.degrees {
				label = rounded(math.Remainder(v, 360), step) + "°"
			}
			lines[axis] = append(lines[axis], gridLine{math.Floor(at) + 0.5, label})
		}
	}
	return lines
}

func (p *page) drawGrid(c canvas) {
	f, lines := p.frame, p.gridLines()
	c.fill(ringOf(sdo.Box{MaxX: p.width, MaxY: p.height}), white, 1)
	c.fill(ringOf(f), groundColour, 1)
	for _, line := range lines[0] {
		c.stroke([][]sdo.Point{{{X: line.at, Y: f.MinY}, {X: line.at, Y: f.MaxY}}}, gridColour, 1)
		if half := textWidth(line.label, smallSize) / 2; line.at > half {
			c.text(sdo.Point{X: line.at - half, Y: f.MaxY + 16}, line.label, smallSize, faintColour)
		}
	}
	for _, line := range lines[1] {
		c.stroke([][]sdo.Point{{{X: f.MinX, Y: line.at}, {X: f.MaxX, Y: line.at}}}, gridColour, 1)
		c.text(sdo.Point{X: max(f.MinX-5-textWidth(line.label, smallSize), 1), Y: line.at + 4}, line.label,
			smallSize, faintColour)
	}
}

func ringOf(b sdo.Box) [][]sdo.Point {
	return [][]sdo.Point{{{X: b.MinX, Y: b.MinY}, {X: b.MaxX, Y: b.MinY}, {X: b.MaxX, Y: b.MaxY},
		{X: b.MinX, Y: b.MaxY}, {X: b.MinX, Y: b.MinY}}}
}

// scaleBar returns a round distance eastwards, true in the middle of the map, and
// its length on the page.
func (p *page) scaleBar() (label string, length float64) {
	room := min(170, (p.frame.MaxX-p.frame.MinX)/4)
	if p.system != nil && p.system.Ellipsoid() != nil {
		if toLonLat, err := crs.NewTransform(p.system, p.system.LonLat()); err == nil {
			a, b := toLonLat.Point(p.centre), toLonLat.Point(sdo.Point{X: p.centre.X + 1/p.scale.X, Y: p.centre.Y})
			if perUnit := p.system.Ellipsoid().Distance(a.X, a.Y, b.X, b.Y); perUnit > 0 {
				metres := nice(room * perUnit)
				label = rounded(metres, metres) + " m"
				if metres >= 1000 {
					label = rounded(metres/1000, 1) + " km"
				}
				if perUnit > 1000 { // the scale changes visibly across such a map
					label += " at " + rounded(a.Y, 1) + "°"
				}
				return label, metres / perUnit
			}
		}
	}
	units := nice(room / p.scale.X)
	return rounded(units, units) + " units", units * p.scale.X
}

// symbol is how the legend shows an entry. The first three are dimensions.
type symbol int

const (
	pointSymbol symbol = iota
	lineSymbol
	areaSymbol
	outlineSymbol
	rampSymbol // one of the ramp's stops, from the highest down
	heading
)

type entry struct {
	symbol symbol
	colour colour
	label  string
}

// drawFurniture draws the title, the scale bar and the legend.
func (p *page) drawFurniture(c canvas, title, caption string, legend []entry) {
	f := p.frame
	title = fit(title, (p.width-f.MinX-margin)*textSize/titleSize)
	c.text(sdo.Point{X: f.MinX, Y: 29}, title, titleSize, inkColour)
	x := f.MinX + textWidth(title, titleSize) + 14
	c.text(sdo.Point{X: x, Y: 29}, fit(caption, p.width-margin-x), textSize, faintColour)

	label, length := p.scaleBar()
	x, y := f.MinX+0.5, f.MaxY+38.5
	c.stroke([][]sdo.Point{{{X: x, Y: y - 6}, {X: x, Y: y}, {X: x + length, Y: y}, {X: x + length, Y: y - 6}}},
		inkColour, 1.2)
	c.text(sdo.Point{X: x + length + 7, Y: y}, label, smallSize, inkColour)

	x, y = f.MaxX+margin, f.MinY+10
	for i, e := range legend {
		swatch, indent := sdo.Box{MinX: x + 0.5, MinY: y - 6.5, MaxX: x + 17.5, MaxY: y + 6.5}, float64(symbolRoom)
		switch e.symbol {
		case pointSymbol:
			c.dot(sdo.Point{X: x + 9, Y: y}, e.colour, 4.5)
		case lineSymbol:
			c.stroke([][]sdo.Point{{{X: x + 1, Y: y}, {X: x + 17, Y: y}}}, e.colour, 2.5)
		case areaSymbol:
			c.fill(ringOf(swatch), e.colour, areaOpacity)
		case outlineSymbol:
			c.stroke(ringOf(swatch), e.colour, 1.4)
		case rampSymbol:
			for down := 0.0; down < entryRoom && i+1 < len(legend) && legend[i+1].symbol == rampSymbol; down++ {
				c.fill(ringOf(sdo.Box{MinX: x, MinY: y + down, MaxX: x + 18, MaxY: y + down + 2}),
					e.colour.towards(legend[i+1].colour, down/entryRoom), 1)
			}
		case heading:
			indent = 0
		}
		c.text(sdo.Point{X: x + indent, Y: y + 4.5}, fit(e.label, p.width-x-indent-4), textSize, inkColour)
		y += entryRoom
	}
}
