// Package grid reads grids of datum shifts, as NTv2 or GeoTIFF files, and
// interpolates in them. Angles are degrees, and east is positive.
package grid

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
)

// maxNodes bounds the nodes in a file, far above those of any national grid.
const maxNodes = 200_000_000

// File is the grids in one file. It is safe for concurrent use.
type File struct {
	grids []*grid // the finest first
}

// grid is a lattice of offsets, in rows from the south-west corner.
type grid struct {
	west, south  float64
	stepX, stepY float64
	width, rows  int
	east, north  []float32 // in arc-seconds; NaN where there is none
	quadratic    bool      // it is interpolated over three nodes each way, as NADCON 5 is
}

var errCutShort = errors.New("it is cut short")

// Open reads a whole file.
func Open(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read the grid %s: %w", path, err)
	}
	return f, nil
}

func parse(data []byte) (*File, error) {
	var grids []*grid
	var err error
	switch {
	case bytes.HasPrefix(data, []byte("NUM_OREC")):
		grids, err = readNTv2(data)
	case bytes.HasPrefix(data, []byte("II")) || bytes.HasPrefix(data, []byte("MM")):
		grids, err = readGeoTIFF(data)
	}
	if err == nil && len(grids) == 0 {
		err = errors.New("it is neither NTv2 nor GeoTIFF with offsets in latitude and longitude")
	}
	slices.SortStableFunc(grids, func(a, b *grid) int { return cmp.Compare(a.stepX*a.stepY, b.stepX*b.stepY) })
	return &File{grids}, err
}

// allocate checks a grid's extent, and makes room for its offsets out of the nodes that are left.
func (g *grid) allocate(left *int) error {
	width, height := g.stepX*float64(g.width-1), g.stepY*float64(g.rows-1)
	onEarth := width < 400 && height < 200 && math.Abs(g.west) < 720 && math.Abs(g.south) < 100
	if g.width < 2 || g.rows < 2 || !(g.stepX > 0 && g.stepY > 0 && onEarth) {
		return errors.New("its extent is not one of longitudes and latitudes")
	}
	if g.width > *left/g.rows {
		return errors.New("it has more nodes than it has room for")
	}
	*left -= g.width * g.rows
	g.east, g.north = make([]float32, g.width*g.rows), make([]float32, g.width*g.rows)
	return nil
}

// Null returns the grid that covers the world and shifts nothing.
func Null() *File {
	zero := make([]float32, 4)
	return &File{[]*grid{{west: -180, south: -90, stepX: 360, stepY: 180, width: 2, rows: 2, east: zero, north: zero}}}
}

// Shift moves a place from the grid's source datum to its target, or back. It reports
// false if the place is off the grids.
func (f *File) Shift(lon, lat float64, inverse bool) (x, y float64, ok bool) {
	east, north, ok := f.offset(lon, lat)
	if !inverse || !ok {
		return lon + east, lat + north, ok
	}
	if f.grids[0].quadratic { // NADCON 5 defines its way back as this one step
		return lon - east, lat - north, true
	}
	// Offsets change so slowly that each round gains several digits.
	for range 10 {
		e, n, ok := f.offset(lon-east, lat-north)
		if !ok { // the answer is just off the edge
			break
		}
		change := math.Abs(e-east) + math.Abs(n-north)
		east, north = e, n
		if change < 1e-11 {
			break
		}
	}
	return lon - east, lat - north, true
}

func (f *File) offset(lon, lat float64) (east, north float64, ok bool) {
	const edge = 1e-5 // of a cell, for rounding
	for _, g := range f.grids {
		y := (lat - g.south) / g.stepY
		if !(y >= -edge && y <= float64(g.rows-1)+edge) {
			continue
		}
		x := lon - g.west
		x = (x - 360*math.Floor((x+edge*g.stepX)/360)) / g.stepX
		if x <= float64(g.width-1)+edge {
			east, north = g.interpolate(x, y)
			return east / 3600, north / 3600, !math.IsNaN(east + north)
		}
	}
	return 0, 0, false
}

// interpolate takes a place in cells from the south-west corner.
func (g *grid) interpolate(x, y float64) (east, north float64) {
	n := 2
	if g.quadratic && g.width > 2 && g.rows > 2 {
		n = 3
	}
	column, across := weights(x, g.width, n)
	row, up := weights(y, g.rows, n)
	for j := range n {
		for i := range n {
			node, weight := (row+j)*g.width+column+i, across[i]*up[j]
			east += weight * float64(g.east[node])
			north += weight * float64(g.north[node])
		}
	}
	return east, north
}

// weights returns the first of the n nodes nearest to x, and their shares in a line or a parabola.
func weights(x float64, nodes, n int) (first int, shares [3]float64) {
	first = max(0, min(int(x-float64(n-2)/2), nodes-n))
	x -= float64(first)
	if n == 2 {
		return first, [3]float64{1 - x, x}
	}
	return first, [3]float64{(x - 1) * (x - 2) / 2, x * (2 - x), x * (x - 1) / 2}
}
