package grid

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The tags that GeoTIFF and GDAL add to TIFF.
const (
	tagPixelScale = 33550
	tagTiePoint   = 33922
	tagGeoKeys    = 34735
	tagMetadata   = 42112
	tagNoData     = 42113
)

// metadata is GDAL's items, by name and band. The band of one about the whole image is "".
type metadata map[[2]string]string

func (m metadata) add(text string) error {
	var root struct {
		Item []struct {
			Name   string `xml:"name,attr"`
			Sample string `xml:"sample,attr"`
			Value  string `xml:",chardata"`
		}
	}
	if text == "" {
		return nil
	}
	err := xml.Unmarshal([]byte(text), &root)
	for _, item := range root.Item {
		m[[2]string{item.Name, item.Sample}] = item.Value
	}
	return err
}

func (m metadata) of(name string, band int) string { return m[[2]string{name, strconv.Itoa(band)}] }

// band finds the offsets in latitude or longitude, which without descriptions are in the usual band.
func (m metadata) band(axis string, usual, bands int) int {
	for band := range bands {
		if strings.HasPrefix(fold(m.of("DESCRIPTION", band)), axis+"offset") && !strings.Contains(m.of("DESCRIPTION", band), "accuracy") {
			return band
		}
	}
	if m.of("DESCRIPTION", usual) != "" || usual >= bands {
		return -1
	}
	return usual
}

func fold(name string) string {
	return strings.NewReplacer(" ", "", "_", "").Replace(strings.ToLower(name))
}

// readGeoTIFF reads PROJ's profile, Geodetic TIFF grids. Each image is a grid, and
// what the first says of its bands holds for the others unless they say otherwise.
func readGeoTIFF(data []byte) (grids []*grid, err error) {
	images, err := readImages(data)
	if err != nil {
		return nil, err
	}
	// Deflate packs by about a thousand at most.
	items, left := metadata{}, min(maxNodes, 1000*len(data))
	for _, m := range images {
		if m.integer(tagSubfileType, 0)&^2 != 0 { // an overview or a mask
			continue
		}
		if err := items.add(m.text(tagMetadata)); err != nil {
			return nil, fmt.Errorf("its metadata: %w", err)
		}
		bands := m.integer(tagSamplesPerPixel, 1)
		lat, lon := items.band("latitude", 0, bands), items.band("longitude", 1, bands)
		if lat < 0 || lon < 0 { // it may have offsets in height beside them
			continue
		}
		g, err := m.lattice()
		if err == nil {
			err = g.allocate(&left)
		}
		if err == nil {
			err = cmp.Or(m.offsets(g.north, lat, items), m.offsets(g.east, lon, items))
		}
		if err != nil {
			return nil, err
		}
		g.quadratic = items[[2]string{"interpolation_method", ""}] == "biquadratic"
		grids = append(grids, g)
	}
	return grids, nil
}

// lattice returns the place and size of an image's grid.
func (m *image) lattice() (*grid, error) {
	scale, tie := m.numbers(tagPixelScale), m.numbers(tagTiePoint)
	if len(scale) < 2 || len(tie) < 6 {
		return nil, errors.New("it does not say where it lies")
	}
	const modelType, projected, rasterType, pixelIsPoint = 1024, 1, 1025, 2
	middle := 0.5
	for key := range slices.Chunk(m.numbers(tagGeoKeys), 4) {
		switch {
		case len(key) < 4:
		case key[0] == modelType && key[3] == projected:
			return nil, errors.New("it is on a map projection")
		case key[0] == rasterType && key[3] == pixelIsPoint:
			middle = 0
		}
	}
	g := &grid{width: m.integer(tagWidth, 0), rows: m.integer(tagLength, 0), stepX: scale[0], stepY: scale[1]}
	g.west = tie[3] + (middle-tie[0])*g.stepX
	g.south = tie[4] - (middle-tie[1]+float64(g.rows-1))*g.stepY
	return g, nil
}

// offsets reads a band as arc-seconds to the north or east, in rows from the south.
func (m *image) offsets(into []float32, band int, items metadata) error {
	unit, known := map[string]float64{"": 1, "arc-second": 1, "degree": 3600, "radian": 3600 * 180 / math.Pi}[items.of("UNITTYPE", band)]
	scale, errScale := strconv.ParseFloat(cmp.Or(items.of("SCALE", band), "1"), 64)
	offset, errOffset := strconv.ParseFloat(cmp.Or(items.of("OFFSET", band), "0"), 64)
	constant, errConstant := strconv.ParseFloat(cmp.Or(items.of("constant_offset", band), "0"), 64)
	missing, errMissing := strconv.ParseFloat(cmp.Or(m.text(tagNoData), "NaN"), 64)
	if !known || cmp.Or(errScale, errOffset, errConstant, errMissing) != nil {
		return fmt.Errorf("the unit or scale of its band %d is not understood", band+1)
	}
	if items.of("positive_value", band) == "west" {
		unit = -unit
	}
	width := m.integer(tagWidth, 0)
	return m.eachRun(band, func(x, y int, values []float64) {
		run := into[len(into)-(y+1)*width+x:]
		for i, v := range values {
			if float32(v) == float32(missing) {
				v = math.NaN()
			}
			run[i] = float32((v*scale + offset + constant) * unit)
		}
	})
}
