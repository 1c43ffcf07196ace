package filegdb

import (
	"bytes"
	"errors"

	"cartouche/format/internal/chunks"
)

const (
	indexHeader = 16
	pageRows    = 1024
)

// index is a .gdbtablx file: the offset of each row, or 0 for one that was
// deleted. It leaves out pages that have no row.
type index struct {
	*chunks.File
	width int64 // of an offset
	// pages has the place of each stored page among all pages.
	pages []int64
	// knowsIDs is false if those places, and so the rows' ids, are only a count.
	knowsIDs bool
}

var errIndex = errors.New("the table's .gdbtablx file is damaged")

func (x *index) read(version uint32) error {
	header, err := x.Bytes(nil, 0, indexHeader)
	if err != nil {
		return err
	}
	x.width = int64(le.Uint32(header[12:]))
	stored := int64(le.Uint32(header[4:]))
	if le.Uint32(header) != version || x.width < 4 || x.width > 6 {
		return errIndex
	} else if stored == 0 {
		return nil
	}
	end := indexHeader + stored*pageRows*x.width
	trailer, err := x.Bytes(nil, end, max(x.Size-end, 0))
	if err != nil {
		return err
	}
	c := &cursor{data: trailer}
	bitmap := x.bitmap(c, version)
	for page := range 8 * int64(len(bitmap)) {
		if bitmap[page/8]>>(page%8)&1 != 0 && int64(len(x.pages)) <= stored {
			x.pages = append(x.pages, page)
		}
	}
	for page := int64(0); bitmap == nil && page < stored; page++ {
		x.pages = append(x.pages, page)
	}
	if c.short || int64(len(x.pages)) != stored {
		return errIndex
	}
	return nil
}

// bitmap returns a bit for each page that says whether it is stored, or nil if all are.
func (x *index) bitmap(c *cursor, version uint32) []byte {
	if version == 3 {
		words, pages := c.uint32(), uint64(c.uint32())
		c.bytes(8)
		if words == 0 {
			return nil
		}
		return c.bytes((pages + 7) / 8)
	}
	// Version 4 has a tree of bitmaps, which is understood only where it has one leaf.
	const before, leaf, after = 22, 32768, 52
	c.uint64()
	tree := c.bytes(uint64(c.uint32()))
	if len(tree) == before+leaf+after && bytes.HasPrefix(tree, []byte{1, 0, 1, 0, 0, 0}) &&
		bytes.HasPrefix(tree[before+leaf:], []byte{1, 11: 0}) {
		return tree[before : before+leaf]
	}
	x.knowsIDs = len(tree) == 0
	return nil
}

// place is where a row lies.
type place struct{ id, offset int64 }

// places appends the rows of the stored pages in a range.
func (x *index) places(dst []place, from, to int) ([]place, error) {
	size := pageRows * x.width
	data, err := x.Bytes(nil, indexHeader+int64(from)*size, int64(to-from)*size)
	if err != nil {
		return nil, err
	}
	for _, page := range x.pages[from:to] {
		for row := range int64(pageRows) {
			var offset [8]byte
			data = data[copy(offset[:], data[:x.width]):]
			if at := le.Uint64(offset[:]); at != 0 {
				dst = append(dst, place{page*pageRows + row + 1, int64(at)})
			}
		}
	}
	return dst, nil
}
