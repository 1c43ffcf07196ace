package grid

import (
	"errors"
	"fmt"
	"strings"

	"cartouche/sdo"
)

const (
	geohashDigits = "0123456789bcdefghjkmnpqrstuvwxyz"
	// pointDigits is the length of the geohash of a point, unless another is asked for.
	pointDigits = 20
	mostDigits  = 100
)

var world = sdo.Box{MinX: -180, MinY: -90, MaxX: 180, MaxY: 90}

// halving is a cell of the globe, which each bit of a geohash halves: first by longitude.
type halving struct {
	sdo.Box
	bits int
}

// axis returns the sides of the cell that the next bit chooses between, and a point's ordinate across them.
func (h *halving) axis(p sdo.Point) (low, high *float64, ordinate float64) {
	if h.bits%2 == 0 {
		return &h.MinX, &h.MaxX, p.X
	}
	return &h.MinY, &h.MaxY, p.Y
}

func (h *halving) choose(upper bool) {
	low, high, _ := h.axis(sdo.Point{})
	if middle := (*low + *high) / 2; upper {
		*low = middle
	} else {
		*high = middle
	}
	h.bits++
}

// towards goes to the half that has a point, and returns the bit.
func (h *halving) towards(p sdo.Point) int {
	low, high, ordinate := h.axis(p)
	upper := ordinate >= (*low+*high)/2
	h.choose(upper)
	if upper {
		return 1
	}
	return 0
}

// AppendGeohash appends the geohash of the middle of a box. If digits is not above 0, it has as
// many as leave the box inside its cell.
func AppendGeohash(dst []byte, box sdo.Box, digits int) ([]byte, error) {
	switch {
	case !world.Covers(box):
		return dst, errors.New("a geohash needs longitudes and latitudes: convert the geometry with ST_Transform(…, 4326)")
	case digits > mostDigits:
		return dst, fmt.Errorf("a geohash may have %d characters at most", mostDigits)
	}
	centre := sdo.Point{X: box.MinX + (box.MaxX-box.MinX)/2, Y: box.MinY + (box.MaxY-box.MinY)/2}
	if digits <= 0 {
		digits = digitsAround(box, centre)
	}
	h := halving{Box: world}
	for range digits {
		digit := 0
		for range 5 {
			digit = digit<<1 | h.towards(centre)
		}
		dst = append(dst, geohashDigits[digit])
	}
	return dst, nil
}

func digitsAround(box sdo.Box, centre sdo.Point) int {
	if box.MinX == box.MaxX && box.MinY == box.MaxY {
		return pointDigits
	}
	for h := (halving{Box: world}); ; {
		settled := h.bits
		for range 2 {
			low, high, least := h.axis(sdo.Point{X: box.MinX, Y: box.MinY})
			_, _, most := h.axis(sdo.Point{X: box.MaxX, Y: box.MaxY})
			if middle := (*low + *high) / 2; least <= middle && middle <= most {
				return settled / 5
			}
			h.towards(centre)
		}
	}
}

// GeohashBox returns the cell of a geohash, in either letter case.
func GeohashBox(hash string) (sdo.Box, error) {
	h := halving{Box: world}
	for _, letter := range strings.ToLower(hash) {
		digit := strings.IndexRune(geohashDigits, letter)
		if digit < 0 {
			return h.Box, fmt.Errorf("%.40q is no geohash, which has no %q", hash, letter)
		}
		for bit := 4; bit >= 0; bit-- {
			h.choose(digit>>bit&1 == 1)
		}
	}
	return h.Box, nil
}
