package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/layer"
	"cartouche/loader"
	"cartouche/sdo"
)

// The service's paths for links. Each takes a layer's name as the parameter "layer".
const (
	// LayersPath answers GET with a list of Layer: the one named, or all.
	LayersPath = "/federation/layers"
	// RowsPath answers a POST of a Need with a stream, and stores the stream of a PUT.
	RowsPath = "/federation/rows"
)

// Modes are the values of a PUT's parameter "mode".
var Modes = [...]string{layer.Create: "create", layer.Append: "append", layer.Replace: "replace"}

// MediaType is that of a stream: frames that each start with their length in four
// bytes. The first has the schema in JSON, the others have rows, and the last is empty.
const MediaType = "application/vnd.cartouche.rows"

// Layer is what a service tells of a layer.
type Layer struct {
	layer.Description
	Schema Schema `json:"schema"`
}

// Schema is sdo.Schema in JSON.
type Schema struct {
	Fields []sdo.Field `json:"fields"`
	CRS    string      `json:"crs"`
}

// Check returns the schema, if a layer can have it.
func (s Schema) Check() (sdo.Schema, error) {
	schema := sdo.Schema(s)
	if len(s.Fields) == 0 || len(s.Fields) > format.MaxFields+2 {
		return schema, fmt.Errorf("a layer cannot have %d fields", len(s.Fields))
	}
	for i, f := range s.Fields {
		if schema.Index(f.Name) != i || !utf8.ValidString(f.Name) || strings.Contains(f.Name, "\x00") ||
			f.Name == sdo.GIDField && f.Type != sdo.Integer || f.Type == sdo.Shape && i != schema.Geometry() {
			return schema, fmt.Errorf("a layer cannot have the field %.60q", f.Name)
		}
		if f.CRS == "" {
			continue
		}
		if _, err := crs.Parse(f.CRS); err != nil || f.Type != sdo.WKB {
			return schema, fmt.Errorf("the field %.60q cannot have the coordinate system %.60q", f.Name, f.CRS)
		}
	}
	if s.CRS == "" {
		return schema, nil
	}
	_, err := crs.Parse(s.CRS)
	return schema, err
}

// MaxBoxes is the most boxes in a Need.
const MaxBoxes = 4096

// Need is the fields and boxes of an sdo.Need in JSON. Boxes that are null stand for everywhere.
type Need struct {
	Fields []string     `json:"fields"`
	Boxes  [][4]float64 `json:"boxes"`
	// NoGeometry leaves the geometry out.
	NoGeometry bool `json:"no_geometry,omitempty"`
}

// NeedOf asks for some fields of at least the features that meet boxes.
func NeedOf(fields []sdo.Field, boxes []sdo.Box) Need {
	n := Need{NoGeometry: sdo.Schema{Fields: fields}.Geometry() < 0}
	for _, f := range fields {
		n.Fields = append(n.Fields, f.Name)
	}
	if boxes != nil && len(boxes) <= MaxBoxes {
		n.Boxes = Corners(boxes)
	}
	return n
}

// Corners returns the boxes that are not empty as finite numbers. One with a NaN
// is open on that side.
func Corners(boxes []sdo.Box) [][4]float64 {
	all := [][4]float64{}
	for _, b := range boxes {
		corners := [4]float64{b.MinX, b.MinY, b.MaxX, b.MaxY}
		for i, v := range corners {
			if math.IsNaN(v) {
				v = math.Inf(i - 2)
			}
			corners[i] = max(-math.MaxFloat64, min(v, math.MaxFloat64))
		}
		if corners[0] <= corners[2] && corners[1] <= corners[3] {
			all = append(all, corners)
		}
	}
	return all
}

// Write writes a stream. It has no end unless produce succeeds.
func Write(w io.Writer, schema sdo.Schema, produce layer.Producer) error {
	frame := make([]byte, 4)
	send := func() error {
		if len(frame) > maxFrame {
			return errors.New("some features are too large to send")
		}
		binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
		_, err := w.Write(frame)
		frame = frame[:4]
		return err
	}
	head, err := json.Marshal(Schema(schema))
	frame = append(frame, head...)
	if err == nil {
		err = send()
	}
	if err != nil {
		return err
	}
	err = produce(func(rows *sdo.Batch) error {
		if frame = AppendRows(frame, rows, 0); len(frame) == 4 {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	return send()
}

const maxFrame = math.MaxInt32

// readFrame takes memory only as the bytes arrive.
func readFrame(r io.Reader) ([]byte, error) {
	var head [4]byte
	var frame bytes.Buffer
	_, err := io.ReadFull(r, head[:])
	if size := int64(binary.BigEndian.Uint32(head[:])); err == nil && size > maxFrame {
		err = ErrMalformed
	} else if err == nil {
		frame.Grow(int(min(size, 4<<20)) + bytes.MinRead)
		_, err = io.CopyN(&frame, r, size)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the rows were cut short")
	}
	return frame.Bytes(), err
}

// ReadSchema reads the start of a stream.
func ReadSchema(r io.Reader) (sdo.Schema, error) {
	frame, err := readFrame(r)
	var s Schema
	if err == nil && json.Unmarshal(frame, &s) != nil {
		err = ErrMalformed
	}
	if err != nil {
		return sdo.Schema{}, err
	}
	return s.Check()
}

// ReadRows reads the rest of a stream.
func ReadRows(ctx context.Context, r io.Reader, fields []sdo.Field, emit func(*format.Chunk) error) error {
	d := &Decoder{Fields: fields, Readers: make([]Reader, len(fields))}
	for i, f := range fields {
		if f.Type == sdo.JSON { // which writers pass on as it is
			d.Readers[i] = readJSON
		}
	}
	return d.Decode(ctx, func(run func([]byte) error) error {
		for {
			frame, err := readFrame(r)
			if err != nil || len(frame) == 0 {
				return err
			}
			if err := run(frame); err != nil {
				return err
			}
		}
	}, emit)
}

func readJSON(c *sdo.Column, value []byte, _ *sdo.Geometry) error {
	if !json.Valid(value) {
		return errors.New("the value is not JSON")
	}
	c.AppendBytes(value)
	return nil
}

// Vetted passes on chunks as batches, and fails on a row that a load would reject.
func Vetted(schema sdo.Schema, add func(*sdo.Batch) error) func(*format.Chunk) error {
	system, _ := crs.Parse(schema.CRS) // nil if there is none
	return func(chunk *format.Chunk) error {
		rejects := chunk.Rejects
		loader.Vet(schema.Fields, system, chunk.Batch, func(row int, err error) {
			rejects = append(rejects, format.Reject{Row: row, Err: err})
		})
		if len(rejects) == 0 {
			return add(chunk.Batch)
		}
		first := slices.MinFunc(rejects, func(a, b format.Reject) int { return a.Row - b.Row })
		return &RowError{chunk.Places[first.Row], first.Err}
	}
}

// RowError is a fault in one row, counted from 1 among those that were read.
type RowError struct {
	Row int64
	Err error
}

func (e *RowError) Error() string { return fmt.Sprintf("row %d: %v", e.Row, e.Err) }

func (e *RowError) Unwrap() error { return e.Err }
