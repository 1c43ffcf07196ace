package filegdb

import (
	"errors"
	"fmt"
	"strings"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/sdo"
)

type fieldType uint8

const (
	typeInt16 fieldType = iota
	typeInt32
	typeFloat32
	typeFloat64
	typeString
	typeDateTime
	typeObjectID
	typeGeometry
	typeBinary
	typeRaster
	typeGUID
	typeGlobalID
	typeXML
	typeInt64
	typeDate
	typeTime
	typeDateTimeOffset
)

// columnTypes is text where it says nothing.
var columnTypes = [...]sdo.Type{
	typeInt16: sdo.Integer, typeInt32: sdo.Integer, typeInt64: sdo.Integer, typeObjectID: sdo.Integer,
	typeFloat32: sdo.Real, typeFloat64: sdo.Real, typeGeometry: sdo.Shape, typeBinary: sdo.Binary,
	typeDate: sdo.Date, typeDateTime: sdo.Timestamp, typeDateTimeOffset: sdo.Instant,
}

type field struct {
	name     string
	kind     fieldType
	nullable bool
	managed  bool // a raster that lies in other tables, and has only its number here
	column   int  // in the schema, or -1
}

// table is the head of a .gdbtable file.
type table struct {
	version   uint32 // 3, or 4 with 64-bit object ids
	rows      uint64
	fields    []field
	nullBytes uint64 // at the start of a row: a bit for each nullable field
	utf16     bool
	wkt       string
	grid      grid
}

// Flags of a table.
const (
	stringsInUTF8     = 1 << 8
	geometryOutOfLine = 1 << 10
	tableHasM         = 1 << 30
	tableHasZ         = 1 << 31
)

func readTable(file *chunks.File) (*table, error) {
	const headerSize = 40
	header, err := file.Bytes(nil, 0, headerSize)
	if err != nil {
		return nil, err
	}
	t := &table{version: le.Uint32(header), rows: uint64(le.Uint32(header[4:]))}
	if t.version == 4 {
		t.rows = le.Uint64(header[16:])
	} else if t.version != 3 {
		return nil, fmt.Errorf("the table is damaged or of the unknown version %d; versions 3 and 4 are read", t.version)
	}
	at := int64(le.Uint64(header[32:]))
	size, err := file.Bytes(nil, at, 4)
	if err != nil {
		return nil, err
	}
	data, err := file.Bytes(nil, at+4, int64(le.Uint32(size)))
	if err != nil {
		return nil, err
	}
	return t, t.readFields(&cursor{data: data})
}

func (t *table) readFields(c *cursor) error {
	c.uint32() // the version of ArcGIS
	flags, count := c.uint32(), int(c.uint16())
	if flags&geometryOutOfLine != 0 {
		return errors.New("the table keeps its shapes apart (GEOMETRY_OUTOFLINE), which is not read: " +
			"copy it in ArcGIS with the default configuration keyword")
	} else if count > format.MaxFields {
		return chunks.TooManyFields()
	}
	t.utf16 = flags&stringsInUTF8 == 0
	var nullable, shapes uint64
	for range count {
		f := field{name: c.name()}
		c.name() // its alias
		f.kind = fieldType(c.uint8())
		if int(f.kind) >= len(columnTypes) {
			return fmt.Errorf("the field %q has the unknown type %d", f.name, f.kind)
		}
		t.readField(c, &f, flags)
		if f.nullable {
			nullable++
		}
		if f.kind == typeGeometry {
			shapes++
		}
		t.fields = append(t.fields, f)
	}
	if c.short || shapes > 1 || count == 0 {
		return errors.New("the table's list of fields is damaged")
	}
	t.nullBytes = (nullable + 7) / 8
	return nil
}

// readField reads what follows a field's type.
func (t *table) readField(c *cursor, f *field, tableFlags uint32) {
	const isNullable = 1
	if f.kind == typeString { // the width
		c.uint32()
	} else {
		c.uint8()
	}
	flags := c.uint8()
	f.nullable = flags&isNullable != 0 && f.kind != typeObjectID
	switch f.kind {
	case typeObjectID, typeBinary, typeGUID, typeGlobalID, typeXML:
	case typeGeometry:
		if wkt := c.wkt(); !strings.HasPrefix(wkt, "{") { // a class id stands for an unknown system
			t.wkt = wkt
		}
		t.grid = readGrid(c, c.uint8())
		c.bytes(32) // the extent
		for _, ordinate := range [...]uint32{tableHasZ, tableHasM} {
			if tableFlags&ordinate != 0 {
				c.bytes(16)
			}
		}
		c.uint8()
		c.bytes(8 * uint64(c.uint32())) // the spatial index's cell sizes
	case typeRaster:
		c.name()
		c.wkt()
		if ordinates := c.uint8(); ordinates != 0 {
			readGrid(c, ordinates)
		}
		f.managed = c.uint8() == 1
	case typeString:
		c.sized() // the default value
	default:
		c.bytes(uint64(c.uint8()))
	}
}

// axis turns the whole numbers that are stored into ordinates.
type axis struct{ origin, scale float64 }

func (a axis) at(steps int64) float64 { return float64(steps)/a.scale + a.origin }

type grid struct{ x, y, z, m axis }

func readGrid(c *cursor, ordinates uint8) (g grid) {
	const hasM, hasZ = 2, 4
	g.x.origin, g.y.origin, g.x.scale = c.float64(), c.float64(), c.float64()
	g.y.scale = g.x.scale
	tolerances := uint64(1)
	if ordinates&hasM != 0 {
		g.m = axis{c.float64(), c.float64()}
		tolerances++
	}
	if ordinates&hasZ != 0 {
		g.z = axis{c.float64(), c.float64()}
		tolerances++
	}
	c.bytes(8 * tolerances)
	return g
}
