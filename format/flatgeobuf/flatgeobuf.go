// Package flatgeobuf reads and writes FlatGeobuf, version 3: a header, a packed
// R-tree and features, the first and last as FlatBuffers.
package flatgeobuf

import (
	"encoding/binary"
	"errors"
	"runtime"

	flatbuffers "github.com/google/flatbuffers/go"

	"cartouche/format"
)

// Format is FlatGeobuf.
var Format = format.Format{Name: "fgb", Extensions: []string{".fgb"}, NamesLayer: true,
	Unicode: true, Open: open, NewWriter: newWriter}

var le = binary.LittleEndian

const (
	magic       = "fgb\x03fgb\x01" // the last byte is a patch level
	nodeBytes   = 40
	defaultNode = 16 // entries in a node of the index
)

// The slots of the format's tables.
const (
	headerName, headerEnvelope, headerType, headerHasZ, headerHasM, headerHasT, headerHasTM = 0, 1, 2, 3, 4, 5, 6
	headerColumns, headerCount, headerNodeSize, headerCRS                                   = 7, 8, 9, 10

	columnName, columnType                             = 0, 1
	crsOrganization, crsCode, crsWKT, crsCodeText      = 0, 1, 4, 5
	featureGeometry, featureProperties, featureColumns = 0, 1, 2

	geometryEnds, geometryXY, geometryZ, geometryM, geometryType, geometryParts = 0, 1, 2, 3, 6, 7
)

// The types of column.
const (
	typeByte = iota
	typeUByte
	typeBool
	typeShort
	typeUShort
	typeInt
	typeUInt
	typeLong
	typeULong
	typeFloat
	typeDouble
	typeString
	typeJSON
	typeDateTime
	typeBinary
)

// levels returns how many entries each level of an index has, leaves first.
func levels(features, nodeSize int64) (sizes []int64, total int64) {
	for n := features; ; n = (n + nodeSize - 1) / nodeSize {
		sizes, total = append(sizes, n), total+n
		if n == 1 && len(sizes) > 1 {
			return sizes, total
		}
	}
}

// table is a FlatBuffers table. An offset that leads outside its buffer panics,
// so whoever reads one defers guard.
type table struct{ flatbuffers.Table }

var errDamaged = errors.New("the record is damaged: it points outside itself")

func guard(err *error) {
	if failure := recover(); failure != nil {
		if _, ok := failure.(runtime.Error); !ok {
			panic(failure)
		}
		*err = errDamaged
	}
}

func rootTable(data []byte) table {
	return table{flatbuffers.Table{Bytes: data[:len(data):len(data)], Pos: flatbuffers.GetUOffsetT(data)}}
}

func slot(n int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*n) }

// follow returns the table that the offset at a place leads to.
func (t *table) follow(at flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
}

func (t *table) child(n int) (child table, present bool) {
	if at := t.Offset(slot(n)); at != 0 {
		return t.follow(t.Pos + flatbuffers.UOffsetT(at)), true
	}
	return table{}, false
}

// vector returns the bytes of a string or vector whose items have this size.
func (t *table) vector(n, size int) []byte {
	at := flatbuffers.UOffsetT(t.Offset(slot(n)))
	if at == 0 {
		return nil
	}
	return t.Bytes[t.Vector(at):][:t.VectorLen(at)*size]
}

func (t *table) count(n int) int { return len(t.vector(n, 4)) / 4 }

// member returns one of a vector of tables.
func (t *table) member(n, i int) table {
	return t.follow(t.Vector(flatbuffers.UOffsetT(t.Offset(slot(n)))) + flatbuffers.UOffsetT(4*i))
}
