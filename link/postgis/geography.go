package postgis

import (
	"fmt"
	"strings"

	"cartouche/sdo"
)

// meetsOnSphere returns the test that a geography's bounds meet a box of degrees.
// Those bounds are a box in space. A polygon of the corners would bend away from
// the box, so the test is against the points at which the box reaches furthest
// along each axis of space.
func meetsOnSphere(column string, b sdo.Box) string {
	// Segments lie up to 20 m from their arcs, which near a pole is many degrees east.
	const margin = 5e-4
	south, north := max(b.MinY-margin, -90), min(b.MaxY+margin, 90)
	west, east := max(b.MinX-eastward(margin, south, north), -180), min(b.MaxX+eastward(margin, south, north), 180)
	if !(south <= north && west <= east) {
		return "false"
	}
	var points []string
	for _, lon := range extremes(west, east) {
		for _, lat := range extremes(south, north) {
			points = append(points, fmt.Sprint(lon, " ", lat))
		}
	}
	return fmt.Sprintf("%s && 'MULTIPOINT(%s)'::geography", column, strings.Join(points, ","))
}

// eastward returns the degrees of longitude that are at least as long as some of latitude, between two parallels.
func eastward(degrees, south, north float64) float64 {
	return degrees * 90 / (90 - max(-south, north))
}

// extremes returns both ends of a range of degrees, and the right angles between.
func extremes(low, high float64) []float64 {
	all := []float64{low, high}
	for _, angle := range [...]float64{-90, 0, 90} {
		if low < angle && angle < high {
			all = append(all, angle)
		}
	}
	return all
}
