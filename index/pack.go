package index

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"os"
	"sync"
	"sync/atomic"

	"cartouche/internal/flat"
	"cartouche/internal/memory"
	"cartouche/sdo"

	"github.com/edsrzf/mmap-go"
)

// A pack's features lie in blocks. A feature's slot is its block's number times
// BlockRows, plus its row there.
const (
	blockShift = 10
	BlockRows  = 1 << blockShift
	orderRows  = 16 << 10 // slots in one section of the gid order
)

// packMagic ends a pack. A pack of another layout or byte order fails to match.
const packMagic uint64 = 0x01_4b434150_4f4453

// ErrDamaged means that a pack's bytes are not the ones that were written.
// Bytes are checked when first touched, deep in a query, so it is raised as a
// panic that parallel.Protect turns into an error.
var ErrDamaged = errors.New("the pack is damaged")

// section is a checksummed range of the file.
type section struct {
	Offset, Size uint64
	Sum          uint32
	_            uint32
}

// footer is JSON, followed by its size, its checksum and packMagic.
type footer struct {
	Stamp  Stamp
	Count  int
	Fields []sdo.Field
	// Rects has the rectangle of each block. The others are tables of sections:
	// one for each block of a column, each block's tree, and each orderRows slots
	// in gid order.
	Rects, Trees, Order section
	Columns             []section
}

const trailerSize = 16

// Stamp names the state of a layer that a pack is a copy of.
type Stamp struct {
	SCN   int64
	Token string
	// Layout changes whenever the tables do in a way that the change log misses.
	Layout string
	// Unsure lists the ranges of gids whose changes had no SCN yet. They are read
	// from the tables every time.
	Unsure [][2]int64
}

// Pack is a copy of a layer made for reading: features in Hilbert order, by
// column, with an R-tree for each block and one over the blocks. Its first
// field is the gid. It is safe for concurrent use.
type Pack struct {
	data   []byte
	mapped mmap.MMap
	// singleUse says that the pack belongs to one view. See ViewOfSource.
	singleUse bool
	footer
	directory func() Tree
	trees     *parts[Tree]
	order     *parts[[]uint32]
	columns   []*parts[sdo.Column]
}

// parts are the sections of one table, each checked and decoded on first use.
type parts[T any] struct {
	table  func() ([]section, []atomic.Pointer[T])
	pack   *Pack
	decode func(i int, data []byte) T
}

func newParts[T any](p *Pack, table section, decode func(i int, data []byte) T) *parts[T] {
	return &parts[T]{pack: p, decode: decode, table: sync.OnceValues(func() ([]section, []atomic.Pointer[T]) {
		sections := flat.Slice[section](p.checked(table))
		return sections, make([]atomic.Pointer[T], len(sections))
	})}
}

func (p *parts[T]) at(i int) *T {
	sections, decoded := p.table()
	part := decoded[i].Load()
	if part == nil {
		part = new(p.decode(i, p.pack.checked(sections[i])))
		decoded[i].Store(part)
	}
	return part
}

func (p *Pack) checked(s section) []byte {
	size := uint64(len(p.data))
	if s.Offset > size || s.Size > size-s.Offset || crc32.ChecksumIEEE(p.data[s.Offset:][:s.Size]) != s.Sum {
		panic(ErrDamaged)
	}
	return p.data[s.Offset:][:s.Size]
}

// OpenPack maps a file, which the caller may then close or remove.
func OpenPack(file *os.File) (*Pack, error) {
	mapped, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, err
	}
	memory.AdviseHugePages(mapped)
	p, err := ReadPack(mapped)
	if err != nil {
		_ = mapped.Unmap()
		return nil, err
	}
	p.mapped = mapped
	return p, nil
}

// ReadPack uses a pack that is in memory.
func ReadPack(data []byte) (*Pack, error) {
	end := len(data) - trailerSize
	if end < 0 || binary.NativeEndian.Uint64(data[end+8:]) != packMagic {
		return nil, ErrDamaged
	}
	size, sum := int(binary.NativeEndian.Uint32(data[end:])), binary.NativeEndian.Uint32(data[end+4:])
	p := &Pack{data: data}
	if size > end || crc32.ChecksumIEEE(data[end-size:end]) != sum || json.Unmarshal(data[end-size:end], &p.footer) != nil {
		return nil, ErrDamaged
	}
	p.directory = sync.OnceValue(func() Tree { return treeOver(flat.Slice[Rect](p.checked(p.Rects))) })
	p.trees = newParts(p, p.Trees, func(block int, data []byte) Tree { return unflatten(flat.Slice[Rect](data), p.rows(block)) })
	p.order = newParts(p, p.Order, func(_ int, data []byte) []uint32 { return flat.Slice[uint32](data) })
	for i, field := range p.Fields {
		p.columns = append(p.columns, newParts(p, p.Columns[i], func(_ int, data []byte) sdo.Column {
			column, _, err := flat.Column(data, field.Type)
			if err != nil {
				panic(ErrDamaged)
			}
			return column
		}))
	}
	return p, nil
}

// Close unmaps the pack. Nothing read from it may be used afterwards.
func (p *Pack) Close() {
	if p.mapped != nil {
		_ = p.mapped.Unmap()
	}
}

// Verify checks every section.
func (p *Pack) Verify() {
	p.checked(p.Rects)
	for _, table := range append([]section{p.Trees, p.Order}, p.Columns...) {
		for _, s := range flat.Slice[section](p.checked(table)) {
			p.checked(s)
		}
	}
}

func (p *Pack) blocks() int { return (p.Count + BlockRows - 1) / BlockRows }

func (p *Pack) rows(block int) int { return min(BlockRows, p.Count-block*BlockRows) }

// ranked returns the slot of the feature with the i-th lowest gid.
func (p *Pack) ranked(i int) uint32 { return (*p.order.at(i / orderRows))[i%orderRows] }
