// Package output has what the writers of GIS formats share: a spool for rows
// that must wait for a header, and a tally of the geometries written.
package output

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/bits"
	"os"
	"strconv"
	"strings"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/internal/option"
	"cartouche/internal/scratch"
	"cartouche/sdo"
)

// Spool is a temporary file that is written once and then read.
type Spool struct {
	*bufio.Writer
	file *os.File
}

// NewSpool makes a spool in a folder, or in the temporary one if that is "".
func NewSpool(folder string) (*Spool, error) {
	file, err := scratch.File(folder)
	if err != nil {
		return nil, err
	}
	return &Spool{bufio.NewWriterSize(file, 1<<18), file}, nil
}

// Rewind returns a reader of all that was written.
func (s *Spool) Rewind() (*bufio.Reader, error) {
	if err := s.Flush(); err != nil {
		return nil, err
	}
	_, err := s.file.Seek(0, io.SeekStart)
	return bufio.NewReaderSize(s.file, 1<<18), err
}

// CopyTo writes all that was written to w.
func (s *Spool) CopyTo(w io.Writer) error {
	in, err := s.Rewind()
	if err == nil {
		_, err = in.WriteTo(w)
	}
	return err
}

// Discard deletes the spool. It can be called again.
func (s *Spool) Discard() {
	s.file.Close()
	scratch.Remove(s.file.Name())
}

// Tally sums up geometries. Start with NewTally.
type Tally struct {
	Box sdo.Box
	// Dims has a bit for each sdo.Dims seen, by the kind of geometry.
	Dims [sdo.KindCollection + 1]uint8
}

// NewTally returns the tally of nothing.
func NewTally() Tally { return Tally{Box: sdo.EmptyBox()} }

// Add counts a geometry, unless it is null, and returns its box.
func (t *Tally) Add(g *sdo.Geometry) sdo.Box {
	box := g.Box()
	if !g.IsNull() {
		t.Dims[g.Kind()] |= 1 << g.Dims()
	}
	if !t.Box.Covers(box) {
		t.Box = t.Box.Union(box)
	}
	return box
}

// Merge adds another tally.
func (t *Tally) Merge(other *Tally) {
	t.Box = t.Box.Union(other.Box)
	for kind, dims := range other.Dims {
		t.Dims[kind] |= dims
	}
}

// Kind returns the kind that every geometry has, or KindNull.
func (t *Tally) Kind() sdo.Kind {
	only := sdo.KindNull
	for kind, dims := range t.Dims {
		if dims != 0 && only != sdo.KindNull {
			return sdo.KindNull
		} else if dims != 0 {
			only = sdo.Kind(kind)
		}
	}
	return only
}

// Ordinates returns the ordinates that some geometry has, and that all have.
func (t *Tally) Ordinates() (some, all sdo.Dims) {
	all = sdo.XYZM
	for _, seen := range t.Dims {
		for ; seen != 0; seen &= seen - 1 {
			dims := sdo.Dims(bits.TrailingZeros8(seen))
			some, all = some|dims, all&dims
		}
	}
	return some, all & some
}

// Attributes returns the places of all fields but the features' geometry.
func Attributes(schema sdo.Schema) []int {
	var places []int
	for i := range schema.Fields {
		if i != schema.Geometry() {
			places = append(places, i)
		}
	}
	return places
}

// CRS returns the schema's coordinate system, or nil if it has none.
func CRS(schema sdo.Schema) (*crs.CRS, error) {
	if schema.CRS == "" || schema.Geometry() < 0 {
		return nil, nil
	}
	return crs.Parse(schema.CRS)
}

// CheckLonLat refuses points that a format with no other system would pass off as
// longitude and latitude.
func CheckLonLat(formatName string, points []sdo.Point) error {
	for _, p := range points {
		if math.Abs(p.X) > 360 || math.Abs(p.Y) > 90.000001 {
			return option.Errorf("%s holds only longitude and latitude, which (%.12g %.12g) is not: leave out --crs or, if the data "+
				"has no coordinate system, give it with --source-crs or `cartouche alter --set-crs`", formatName, p.X, p.Y)
		}
	}
	return nil
}

// Name gives a notice that names columns, if there are any.
func Name(notices format.Notices, message string, columns []string) {
	if len(columns) == 0 {
		return
	}
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = strconv.Quote(name)
	}
	notices.Notify(message + ": " + strings.Join(quoted, ", "))
}

// Renamed gives a notice of the attributes whose names in the file differ from the schema's.
func Renamed(notices format.Notices, why string, schema sdo.Schema, names []string) {
	var changes []string
	for i, place := range Attributes(schema) {
		if old := schema.Fields[place].Name; old != names[i] {
			changes = append(changes, fmt.Sprintf("%q as %q", old, names[i]))
		}
	}
	if changes != nil {
		notices.Notify(why + ", so these are written under other names: " + strings.Join(changes, ", "))
	}
}
