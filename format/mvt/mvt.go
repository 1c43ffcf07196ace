// Package mvt writes Mapbox Vector Tiles, version 2.1, from features in
// longitude and latitude.
package mvt

import (
	"encoding/binary"

	"cartouche/sdo"
)

// The protobuf keys in use: a field's number times 8, plus its wire type.
const (
	tileLayer       = 3<<3 | 2
	layerName       = 1<<3 | 2
	layerFeature    = 2<<3 | 2
	layerKey        = 3<<3 | 2
	layerValue      = 4<<3 | 2
	layerExtent     = 5 << 3
	layerVersion    = 15 << 3
	featureID       = 1 << 3
	featureTags     = 2<<3 | 2
	featureType     = 3 << 3
	featureGeometry = 4<<3 | 2
	valueString     = 1<<3 | 2
	valueDouble     = 3<<3 | 1
	valueUnsigned   = 5 << 3
	valueSigned     = 6 << 3
	valueBool       = 7 << 3
)

// Cell is one row of a column.
type Cell struct {
	Column *sdo.Column
	Row    int
}

// Encoder builds a tile of one layer, and keeps its memory from one tile to the
// next. It is for one goroutine. Call Reset first.
type Encoder struct {
	drawing
	values   valueTable
	head     []byte // the layer's name, version, extent and keys
	features []byte
	tags     []byte
	commands []byte
}

// Reset starts a tile whose features have the named attributes.
func (e *Encoder) Reset(tile Tile, layer string, attributes []string) {
	e.drawing.reset(tile)
	e.values.reset()
	e.features = e.features[:0]
	e.head = appendField(append(e.head[:0], layerVersion, 2), layerName, layer)
	e.head = binary.AppendUvarint(append(e.head, layerExtent), Extent)
	for _, name := range attributes {
		e.head = appendField(e.head, layerKey, name)
	}
}

// Add adds the part of a feature that the tile shows, and reports whether there
// is any. The cells are its attributes, in the order given to Reset.
//
// A collection becomes a feature for each dimension that it has. Null values
// are left out, and so is a negative id, since the format has neither.
func (e *Encoder) Add(id int64, g *sdo.Geometry, cells []Cell) bool {
	if !e.draw(g) {
		return false
	}
	e.tags = e.tags[:0]
	for key, cell := range cells {
		if !cell.Column.IsNull(cell.Row) {
			e.tags = binary.AppendUvarint(binary.AppendUvarint(e.tags, uint64(key)), e.values.number(cell))
		}
	}
	for dimension := range e.parts {
		if part := &e.parts[dimension]; len(part.XY) > 0 {
			e.commands = appendCommands(e.commands[:0], part, dimension)
			e.addFeature(id, dimension)
		}
	}
	return true
}

func (e *Encoder) addFeature(id int64, dimension int) {
	size := 2 + fieldSize(len(e.commands))
	if id >= 0 {
		size += 1 + varintSize(uint64(id))
	}
	if len(e.tags) > 0 {
		size += fieldSize(len(e.tags))
	}
	out := binary.AppendUvarint(append(e.features, layerFeature), uint64(size))
	if id >= 0 {
		out = binary.AppendUvarint(append(out, featureID), uint64(id))
	}
	if len(e.tags) > 0 {
		out = appendField(out, featureTags, e.tags)
	}
	e.features = appendField(append(out, featureType, byte(dimension+1)), featureGeometry, e.commands)
}

// Size returns the bytes in the layer so far.
func (e *Encoder) Size() int { return len(e.head) + len(e.features) + len(e.values.encoded) }

// AppendTo appends the tile. One with no features has no bytes.
func (e *Encoder) AppendTo(dst []byte) []byte {
	if len(e.features) == 0 {
		return dst
	}
	dst = binary.AppendUvarint(append(dst, tileLayer), uint64(e.Size()))
	return append(append(append(dst, e.head...), e.features...), e.values.encoded...)
}

// The drawing commands. Their count goes above the lowest three bits.
const (
	moveTo    = 1
	lineTo    = 2
	closePath = 7
)

// appendCommands appends paths that are on the grid and wound as they should be.
func appendCommands(dst []byte, g *sdo.Geometry, dimension int) []byte {
	var x, y int64
	steps := func(command int, xy []sdo.Point) {
		dst = binary.AppendUvarint(dst, uint64(len(xy)<<3|command))
		for _, p := range xy {
			toX, toY := int64(p.X), int64(p.Y)
			dst = binary.AppendVarint(binary.AppendVarint(dst, toX-x), toY-y)
			x, y = toX, toY
		}
	}
	if dimension == 0 {
		steps(moveTo, g.XY)
		return dst
	}
	for kind, xy := range g.Paths() {
		steps(moveTo, xy[:1])
		if kind.IsRing() {
			steps(lineTo, xy[1:len(xy)-1])
			dst = append(dst, 1<<3|closePath)
		} else {
			steps(lineTo, xy[1:])
		}
	}
	return dst
}

func appendField[T string | []byte](dst []byte, key byte, content T) []byte {
	return append(binary.AppendUvarint(append(dst, key), uint64(len(content))), content...)
}

func fieldSize(content int) int { return 1 + varintSize(uint64(content)) + content }

func varintSize(v uint64) (n int) {
	for n = 1; v >= 0x80; v >>= 7 {
		n++
	}
	return n
}
