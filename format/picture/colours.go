package picture

import (
	"cmp"
	"fmt"
	"image/color"
	"maps"
	"math"
	"slices"
	"strconv"

	"cartouche/sdo"
)

// colour is 0xRRGGBB.
type colour uint32

const (
	white         colour = 0xffffff
	groundColour  colour = 0xf6f7f9
	gridColour    colour = 0xe1e4e9
	faintColour   colour = 0x6b7280
	inkColour     colour = 0x1f2933
	featureColour colour = 0x2f6fb0
	windowColour  colour = 0xd81b3c
	tileColour    colour = 0x8a6d3b
	otherColour   colour = 0x8d949e
	nullColour    colour = 0xcfd3d9
)

var (
	categoryColours = [...]colour{0x2f6fb0, 0xee8a1d, 0x35a065, 0xc8475c, 0x8a62c0, 0x1fb0c0, 0x96613d, 0xe583c0,
		0xb3b52c, 0x1d3f5e}
	// The ramp darkens all the way, so it reads in grey and to the colour-blind.
	rampColours = [...]colour{0xf2cf3b, 0x79c35a, 0x23a08c, 0x2e6795, 0x3d1f6b}
)

func (c colour) rgba() color.RGBA { return color.RGBA{uint8(c >> 16), uint8(c >> 8), uint8(c), 0xff} }

// towards returns the colour that lies a share of the way to another.
func (c colour) towards(other colour, share float64) (mixed colour) {
	for shift := 0; shift < 24; shift += 8 {
		from, to := float64(c>>shift&0xff), float64(other>>shift&0xff)
		mixed |= colour(from+(to-from)*share+0.5) << shift
	}
	return mixed
}

func rampAt(share float64) colour {
	at := share * float64(len(rampColours)-1)
	i := min(int(at), len(rampColours)-2)
	return rampColours[i].towards(rampColours[i+1], at-float64(i))
}

// maxCounted bounds the memory for categories. Later ones count as "other".
const maxCounted = 10_000

// colouring learns a column's values, and then gives each its colour.
type colouring struct {
	sdo.Type
	name        string
	rows, nulls int64
	low, high   float64
	counts      map[string]*int64
	chosen      []string // the commonest categories, in order
	text        []byte
}

func (c *colouring) isRamp() bool { return c.IsNumber() || c.IsTime() }

// number returns a row's place on a ramp, unless it has none.
func number(column *sdo.Column, row int) (float64, bool) {
	if column.IsNull(row) || column.Type.IsTime() && sdo.IsEndless(column.Ints[row]) {
		return 0, false
	}
	v := column.Float(row)
	return v, math.Abs(v) <= math.MaxFloat64
}

func (c *colouring) add(column *sdo.Column, row int) {
	c.rows++
	if c.rows == 1 {
		c.low, c.high, c.counts = math.Inf(1), math.Inf(-1), map[string]*int64{}
	}
	if c.isRamp() {
		if v, ok := number(column, row); ok {
			c.low, c.high = min(c.low, v), max(c.high, v)
		} else {
			c.nulls++
		}
		return
	}
	c.text = column.AppendText(c.text[:0], row)
	if column.IsNull(row) {
		c.nulls++
	} else if n := c.counts[string(c.text)]; n != nil {
		*n++
	} else if len(c.counts) < maxCounted {
		c.counts[string(c.text)] = new(int64(1))
	}
}

func (c *colouring) settle() {
	c.chosen = slices.SortedFunc(maps.Keys(c.counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(*c.counts[b], *c.counts[a]), cmp.Compare(a, b))
	})
	c.chosen = c.chosen[:min(len(c.chosen), len(categoryColours))]
	slices.Sort(c.chosen)
}

func (c *colouring) of(column *sdo.Column, row int) colour {
	if c.isRamp() {
		v, ok := number(column, row)
		if !ok {
			return nullColour
		} else if c.low == c.high {
			return rampAt(0.5)
		}
		return rampAt((v/2 - c.low/2) / max(c.high/2-c.low/2, math.SmallestNonzeroFloat64)) // halves cannot overflow
	}
	if column.IsNull(row) {
		return nullColour
	}
	c.text = column.AppendText(c.text[:0], row)
	for i, category := range c.chosen {
		if category == string(c.text) {
			return categoryColours[i]
		}
	}
	return otherColour
}

func (c *colouring) legend(kind symbol) []entry {
	entries := []entry{{heading, inkColour, c.name}}
	others := c.rows - c.nulls
	switch {
	case others == 0:
	case c.isRamp() && c.low == c.high:
		entries = append(entries, entry{kind, rampAt(0.5), c.label(c.low)})
	case c.isRamp():
		for i := len(rampColours) - 1; i >= 0; i-- {
			share := float64(i) / float64(len(rampColours)-1)
			entries = append(entries, entry{rampSymbol, rampColours[i], c.label(c.low*(1-share) + c.high*share)})
		}
	default:
		for i, category := range c.chosen {
			others -= *c.counts[category]
			entries = append(entries,
				entry{kind, categoryColours[i], fmt.Sprintf("%s (%d)", fit(category, 150), *c.counts[category])})
		}
		if others > 0 {
			entries = append(entries, entry{kind, otherColour, fmt.Sprintf("other (%d)", others)})
		}
	}
	if c.nulls > 0 {
		entries = append(entries, entry{kind, nullColour, fmt.Sprintf("no value (%d)", c.nulls)})
	}
	return entries
}

func (c *colouring) label(v float64) string {
	if c.IsNumber() {
		return rounded(v, (c.high/2-c.low/2)/200)
	}
	return string((&sdo.Column{Type: c.Type, Ints: []int64{int64(v)}}).AppendText(nil, 0))
}

// rounded spells a number with the decimals that tell it from one a step away.
func rounded(v, step float64) string {
	if math.Abs(v) >= 1e15 || step < 1e-12 {
		return strconv.FormatFloat(v, 'g', 10, 64)
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'f', max(0, -int(math.Floor(math.Log10(step)))), 64), 64)
	return strconv.FormatFloat(v+0, 'f', -1, 64) // adding zero takes the sign off a zero
}
