package sqlitefile

import "encoding/binary"

// The kinds of page.
const (
	indexInterior = 2
	tableInterior = 5
	indexLeaf     = 10
	tableLeaf     = 13
	leafBit       = 8
)

// page fills with pointers to cells from its front, and the cells from its back.
type page struct {
	data           []byte
	kind           byte
	header         int
	pointers       int // where the first is
	cells, content int
	lastSize       int
}

func newPage(pageSize int, kind byte, header int) *page {
	p := &page{data: make([]byte, pageSize), kind: kind, header: header, pointers: header + 12, content: pageSize}
	if kind&leafBit != 0 {
		p.pointers -= 4
	}
	return p
}

func (p *page) fits(size int) bool { return p.pointers+2*(p.cells+1) <= p.content-size }

func (p *page) push(cell []byte) {
	p.content, p.lastSize = p.content-len(cell), len(cell)
	copy(p.data[p.content:], cell)
	binary.BigEndian.PutUint16(p.data[p.pointers+2*p.cells:], uint16(p.content))
	p.cells++
}

// pop takes back the last cell.
func (p *page) pop() []byte {
	p.cells, p.content = p.cells-1, p.content+p.lastSize
	return p.data[p.content-p.lastSize : p.content]
}

// seal returns the finished page, which is valid until the next push.
func (p *page) seal(rightChild uint32) []byte {
	header := p.data[p.header:]
	header[0] = p.kind
	binary.BigEndian.PutUint16(header[3:], uint16(p.cells))
	binary.BigEndian.PutUint16(header[5:], uint16(p.content))
	if p.kind&leafBit == 0 {
		binary.BigEndian.PutUint32(header[8:], rightChild)
	}
	clear(p.data[p.pointers+2*p.cells : p.content]) // of the page before
	p.cells, p.content = 0, len(p.data)
	return p.data
}

// Tree builds a B-tree from the left, with one open page at each level.
type Tree struct {
	file    *File
	byRowID bool
	levels  []*page // from the leaves up
	lastID  int64
	cell    []byte
}

// NewTree starts a table with row ids that the file's schema leaves out. The
// caller enters it in sqlite_schema, through SQLite, once the file is finished.
func (f *File) NewTree() *Tree { return &Tree{file: f, byRowID: true} }

func (t *Tree) level(n int) *page {
	if n == len(t.levels) {
		kind := byte(indexInterior)
		if t.byRowID {
			kind = tableInterior
		}
		if n == 0 {
			kind |= leafBit
		}
		t.levels = append(t.levels, newPage(t.file.pageSize, kind, 0))
	}
	return t.levels[n]
}

// Add appends a row, whose id must be above the last.
func (t *Tree) Add(rowID int64, r *Record) {
	header := r.headerSize()
	size := header + len(r.Values)
	cell := appendVarint(t.cell[:0], uint64(size))
	if t.byRowID {
		cell = appendVarint(cell, uint64(rowID))
	}
	end := len(cell) + t.localSize(size)
	t.cell = append(append(appendVarint(cell, uint64(header)), r.Types...), r.Values...)
	if end < len(t.cell) {
		t.cell = binary.BigEndian.AppendUint32(t.cell[:end], t.file.overflow(t.cell[end:]))
	}
	t.place(0, t.cell)
	t.lastID = rowID
}

// localSize returns how much of a record stays in its cell, by the file format's rule.
func (t *Tree) localSize(size int) int {
	pageSize := t.file.pageSize
	most := pageSize - 35
	if !t.byRowID {
		most = (pageSize-12)*64/255 - 23
	}
	if size <= most {
		return size
	}
	least := (pageSize-12)*32/255 - 23
	if local := least + (size-least)%(pageSize-4); local <= most {
		return local
	}
	return least
}

// overflow writes a chain of pages, and returns its first.
func (f *File) overflow(rest []byte) (first uint32) {
	for first = f.after(f.pages); len(rest) > 0; f.write(f.spill) {
		n, next := copy(f.spill[4:], rest), f.after(f.after(f.pages))
		rest = rest[n:]
		if len(rest) == 0 {
			clear(f.spill[4+n:])
			next = 0
		}
		binary.BigEndian.PutUint32(f.spill, next)
	}
	return first
}

// place adds a cell to a level. A full page first gives its last key to the level
// above, so that no page is ever left empty.
func (t *Tree) place(level int, cell []byte) {
	p := t.level(level)
	if !p.fits(len(cell)) {
		divider, rightChild := make([]byte, 4), uint32(0)
		switch p.kind {
		case tableLeaf:
			divider = appendVarint(divider, uint64(t.lastID))
		case indexLeaf:
			divider = append(divider, p.pop()...)
		default:
			divider = append(divider[:0], p.pop()...)
			rightChild = binary.BigEndian.Uint32(divider)
		}
		binary.BigEndian.PutUint32(divider, t.file.write(p.seal(rightChild)))
		t.place(level+1, divider)
	}
	p.push(cell)
}

// Finish writes the open pages, and returns the number of the root.
func (t *Tree) Finish() int64 {
	t.level(0)
	var number uint32
	for _, p := range t.levels {
		number = t.file.write(p.seal(number))
	}
	return int64(number)
}
