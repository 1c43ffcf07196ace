package kml

import (
	"math"
	"slices"

	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// run is the numbers that commas join. By the standard it is one position.
type run struct {
	numbers []float64
	// spaced has the count of numbers before each comma that has a space beside it.
	spaced []int
	// padded says that a number has a needless zero in front, as decimals after a comma do.
	padded bool
}

// read reads a run and the space after it, and returns the rest.
func (r *run) read(text []byte) (rest []byte, ok bool) {
	r.numbers, r.spaced, r.padded = r.numbers[:0], r.spaced[:0], false
	for at := 0; len(r.numbers) < 4*sdo.MaxVertices; {
		start := at
		for at < len(text) && text[at] > ' ' && text[at] != ',' {
			at++
		}
		v, ok := decimal.Parse(text[start:at])
		if !ok {
			return nil, false
		}
		r.numbers = append(r.numbers, v)
		r.padded = r.padded || at-start > 1 && text[start] == '0' && text[start+1] != '.'
		end := at
		if at = skipSpace(text, at); at == len(text) || text[at] != ',' {
			return text[at:], true
		}
		if at = skipSpace(text, at+1); at == len(text) {
			return nil, true
		} else if at > end+1 {
			r.spaced = append(r.spaced, len(r.numbers))
		}
	}
	return nil, false
}

func skipSpace(text []byte, at int) int {
	for at < len(text) && text[at] <= ' ' {
		at++
	}
	return at
}

// width returns how many numbers each position of a long run has, or 0 if that is in
// doubt. alone says that the run is all of a line or ring.
func (r *run) width(alone bool) int {
	n := len(r.numbers)
	if len(r.spaced) > 0 && r.spaced[0] > 1 && r.spaced[0] <= 4 && r.fits(r.spaced[0]) &&
		!slices.ContainsFunc(r.spaced, func(at int) bool { return at%r.spaced[0] != 0 }) {
		return r.spaced[0]
	}
	if n == 4 && !alone && r.fits(4) {
		return 4
	}
	if r.fits(3) && r.isLevel() {
		return 3
	}
	// The wrong width takes latitudes and heights for longitudes, so its line leaps about.
	const clearly = 4
	two, three, four := r.length(2), r.length(3), math.Inf(1)
	if n > 4 {
		four = r.length(4)
	}
	switch {
	case n == 4 && (r.numbers[2] == 0 || math.IsInf(two, 1)), clearly*four < min(two, three):
	case clearly*two < three:
		return 2
	case clearly*three < two:
		return 3
	}
	return 0
}

// fits reports whether positions of this width are longitudes and latitudes.
func (r *run) fits(width int) bool {
	if r.padded || len(r.numbers)%width != 0 {
		return false
	}
	for position := range slices.Chunk(r.numbers, width) {
		if !(math.Abs(position[0]) <= 360 && math.Abs(position[1]) <= 90) {
			return false
		}
	}
	return true
}

// isLevel reports whether every third number is the same.
func (r *run) isLevel() bool {
	for i := 5; i < len(r.numbers); i += 3 {
		if r.numbers[i] != r.numbers[2] {
			return false
		}
	}
	return true
}

// length is that of the line through positions of this width, and infinite if they do not fit.
func (r *run) length(width int) (sum float64) {
	if !r.fits(width) {
		return math.Inf(1)
	}
	for i := width; i < len(r.numbers); i += width {
		sum += math.Hypot(r.numbers[i]-r.numbers[i-width], r.numbers[i+1]-r.numbers[i+1-width])
	}
	return sum
}

// coordinates reads the positions of a point or a path. Spaces should part them,
// but some programs write commas there too, or beside the commas within one.
func (r *shapeReader) coordinates(text []byte, kind sdo.Kind) {
	text = text[skipSpace(text, 0):]
	for first := true; len(text) > 0 && r.problem == nil; first = false {
		rest, ok := r.run.read(text)
		width := len(r.run.numbers)
		if !ok || width < 2 {
			r.reject("%.40q is not longitude,latitude or longitude,latitude,height", text)
			return
		}
		if width > 3 {
			if width = r.run.width(first && len(rest) == 0 && kind != sdo.KindPoint); width == 0 {
				r.reject("the commas in %.60q leave in doubt where a position ends: "+
					"write decimal points, and a space between positions", text)
				return
			}
			r.joined = r.joined || width < len(r.run.numbers)
		}
		for numbers := r.run.numbers; len(numbers) > 0; numbers = numbers[width:] {
			r.vertex(numbers[:width])
		}
		text = rest
	}
}
