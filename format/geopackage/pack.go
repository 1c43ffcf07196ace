package geopackage

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"cartouche/internal/extsort"
	"cartouche/internal/parallel"
	"cartouche/internal/sqlitefile"
	"cartouche/sdo"
)

// The nodes of SQLite's R*Tree.
const (
	rootNode = 1
	capacity = 51
	cellSize = 24
	nodeSize = 4 + capacity*cellSize
)

// bounds is a box as the R*Tree has it.
type bounds struct{ minX, maxX, minY, maxY float32 }

// outward rounds a box so that it loses nothing.
func outward(box sdo.Box) bounds {
	below := func(v float64) float32 {
		if f := float32(v); float64(f) <= v {
			return f
		}
		return math.Nextafter32(float32(v), float32(math.Inf(-1)))
	}
	return bounds{below(box.MinX), -below(-box.MaxX), below(box.MinY), -below(-box.MaxY)}
}

func (b bounds) put(dst []byte) {
	for i, edge := range [...]float32{b.minX, b.maxX, b.minY, b.maxY} {
		binary.BigEndian.PutUint32(dst[4*i:], math.Float32bits(edge))
	}
}

func boundsAt(src []byte) bounds {
	edge := func(i int) float32 { return math.Float32frombits(binary.BigEndian.Uint32(src[4*i:])) }
	return bounds{edge(0), edge(1), edge(2), edge(3)}
}

// cell is an entry of a node: a feature or another node, and its box.
type cell struct {
	id int64
	bounds
}

// cells is a list that grows without being copied. Its ids ascend.
type cells struct {
	blocks []*[cellsInBlock]cell
	n      int
}

const cellsInBlock = 1 << 11

func (l *cells) add(c cell) {
	if l.n%cellsInBlock == 0 {
		l.blocks = append(l.blocks, new([cellsInBlock]cell))
	}
	*l.at(uint32(l.n)) = c
	l.n++
}

func (l *cells) at(place uint32) *cell { return &l.blocks[place/cellsInBlock][place%cellsInBlock] }

// packed is an R*Tree whose tables are written, but for the root node: that has the
// first row id, and is known last.
type packed struct {
	rootPages [len(shadows)]int64
	root      []byte
}

// pack writes an R*Tree a level at a time, by sort-tile-recursive. That is many
// times faster than inserting into it.
func pack(file *sqlitefile.File, level cells) (index packed) {
	tables := [len(shadows)]*sqlitefile.Tree{file.NewTree(), file.NewTree(), file.NewTree()}
	var r sqlitefile.Record
	for depth, next := 0, int64(rootNode+1); index.root == nil; depth++ {
		var above cells
		first, isTop := next, level.n <= capacity
		if isTop {
			first, index.root = rootNode, make([]byte, nodeSize)
		}
		holders := tile(&level, func(node []byte, all bounds) {
			if isTop {
				copy(index.root, node)
				binary.BigEndian.PutUint16(index.root, uint16(depth))
				return
			}
			r.Reset()
			r.Null()
			r.AppendedBlob(append(r.Values, node...))
			tables[nodeTable].Add(next, &r)
			above.add(cell{next, all})
			next++
		})
		links := tables[min(rowIDTable+depth, parentTable)]
		for place, holder := range holders {
			r.Reset()
			r.Null()
			r.Int(first + int64(holder))
			links.Add(level.at(uint32(place)).id, &r)
		}
		level = above
	}
	for i, table := range tables {
		index.rootPages[i] = table.Finish()
	}
	return index
}

// tile shares cells out among compact nodes, in upright strips. It passes each
// node and its box to emit, and returns for each cell its node's place among them.
func tile(level *cells, emit func(node []byte, all bounds)) (holders []uint32) {
	ordinal := func(centre float32) uint64 {
		bits := math.Float32bits(centre)
		return uint64(bits ^ (uint32(int32(bits)>>31) | 1<<31)) // in the order of the floats
	}
	order := make([]extsort.Item, level.n)
	for i := range order {
		c := level.at(uint32(i))
		order[i] = extsort.Item{Key: ordinal(c.minX/2+c.maxX/2)<<32 | ordinal(c.minY/2+c.maxY/2), Row: uint32(i)}
	}
	extsort.Radix(order)
	type node struct {
		data [nodeSize]byte
		all  bounds
	}
	holders = make([]uint32, level.n)
	height := max(1, int(math.Ceil(math.Sqrt(float64(level.n)/capacity)))) // of a strip, in nodes
	strips := slices.Collect(slices.Chunk(order, height*capacity))
	err := parallel.Ordered(context.Background(), parallel.Count(len(strips)), func(_, i int, yield func([]node) error) error {
		for j := range strips[i] {
			strips[i][j].Key &= math.MaxUint32
		}
		extsort.Radix(strips[i])
		nodes := make([]node, 0, height)
		for members := range slices.Chunk(strips[i], capacity) {
			var held [capacity]cell
			for j, member := range members { // a loop of its own, so that the cache's misses overlap
				held[j], holders[member.Row] = *level.at(member.Row), uint32(i*height+len(nodes))
			}
			nodes = nodes[:len(nodes)+1]
			data, all := nodes[len(nodes)-1].data[:], held[0].bounds
			binary.BigEndian.PutUint16(data[2:], uint16(len(members)))
			for j, c := range held[:len(members)] {
				binary.BigEndian.PutUint64(data[4+j*cellSize:], uint64(c.id))
				c.put(data[12+j*cellSize:])
				all = bounds{min(all.minX, c.minX), max(all.maxX, c.maxX), min(all.minY, c.minY), max(all.maxY, c.maxY)}
			}
			nodes[len(nodes)-1].all = all
		}
		return yield(nodes)
	}, func(nodes []node) error {
		for i := range nodes {
			emit(nodes[i].data[:], nodes[i].all)
		}
		return nil
	})
	if err != nil {
		panic(err) // nothing here fails but by a panic
	}
	return holders
}
