package image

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

func newPage(kind byte, header int) *page {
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
	p.cells, p.content = 0, pageSize
	return p.data
}

// tree builds a B-tree from the left, with one open page at each level.
type tree struct {
	file    *File
	byRowID bool
	levels  []*page // from the leaves up
	lastID  int64
	cell    []byte
}

func (t *tree) level(n int) *page {
	if n == len(t.levels) {
		kind := byte(indexInterior)
		if t.byRowID {
			kind = tableInterior
		}
		if n == 0 {
			kind |= leafBit
		}
		t.levels = append(t.levels, newPage(kind, 0))
	}
	return t.levels[n]
}

func (t *tree) add(rowID int64, record []byte) {
	t.cell = appendVarint(t.cell[:0], uint64(len(record)))
	if t.byRowID {
		t.cell = appendVarint(t.cell, uint64(rowID))
	}
	local := t.localSize(len(record))
	if t.cell = append(t.cell, record[:local]...); local < len(record) {
		t.cell = binary.BigEndian.AppendUint32(t.cell, t.overflow(record[local:]))
	}
	t.place(0, t.cell)
	t.lastID = rowID
}

// localSize returns how much of a record stays in its cell, by the file format's rule.
func (t *tree) localSize(size int) int {
	const least = (pageSize-12)*32/255 - 23
	most := (pageSize-12)*64/255 - 23
	if t.byRowID {
		most = pageSize - 35
	}
	if size <= most {
		return size
	}
	if local := least + (size-least)%(pageSize-4); local <= most {
		return local
	}
	return least
}

// overflow writes a chain of pages from its end, and returns its first.
func (t *tree) overflow(rest []byte) (next uint32) {
	data := make([]byte, pageSize)
	for from := (len(rest) - 1) / (pageSize - 4) * (pageSize - 4); from >= 0; from -= pageSize - 4 {
		binary.BigEndian.PutUint32(data, next)
		copy(data[4:], rest[from:])
		next = t.file.write(data)
	}
	return next
}

// place adds a cell to a level. A full page first gives its last key to the level
// above, so that no page is ever left empty.
func (t *tree) place(level int, cell []byte) {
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

// finish writes the open pages, and returns the root.
func (t *tree) finish() (number uint32) {
	t.level(0)
	for _, p := range t.levels {
		number = t.file.write(p.seal(number))
	}
	return number
}
