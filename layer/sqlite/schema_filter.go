package sqlite

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// SQLite has no call to read a part of a schema. schemaFilter is a file system that, while
// SQLite reads sqlite_schema, leaves rows out of that table's pages in memory. The
// layout of a page is that of https://sqlite.org/fileformat2.html#b_tree_pages.

const (
	tableLeaf  = 0x0d
	leafHeader = 8
	// From this size of page on, the first inPage bytes of a row are always in the page.
	minPage, inPage = 4096, 480
)

var filterName = sync.OnceValue(func() string {
	const name = "cartouche-schema-filter"
	vfs.Register(name, schemaFilter{vfs.Find("os")})
	return name
})

type schemaFilter struct{ vfs.VFS }

func (s schemaFilter) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, flags, err := vfsutil.WrapOpenFilename(s.VFS, name, flags)
	switch {
	case err != nil:
	case flags&vfs.OPEN_MAIN_DB != 0:
		file = &filteredFile{file, &filterState{}}
	case flags&vfs.OPEN_WAL != 0:
		main, _ := vfsutil.UnwrapFile[*filteredFile](name.DatabaseFile())
		file = &filteredFile{file, main.filterState}
	}
	return file, flags, err
}

// filteredFile is a database or its write-ahead log.
type filteredFile struct {
	vfs.File
	*filterState
}

// filterState is what the two share.
type filterState struct {
	// wants is set while the schema is read, and takes a row's type and tbl_name.
	wants func(kind, table []byte) bool
	// filtered says that a page has ever been changed, and sealed that none may be,
	// since the pages end in reserved bytes, such as a checksum.
	filtered, sealed bool
}

func (f *filteredFile) LockState() vfs.LockLevel       { return vfsutil.WrapLockState(f.File) }
func (f *filteredFile) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }
func (f *filteredFile) HasMoved() (bool, error)        { return vfsutil.WrapHasMoved(f.File) }
func (f *filteredFile) SizeHint(size int64) error      { return vfsutil.WrapSizeHint(f.File, size) }

func (f *filteredFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if offset == 0 && n > 20 && bytes.HasPrefix(p, []byte("SQLite format 3")) {
		f.sealed = p[20] != 0
	}
	// The first page starts with the file's header, so a schema that fits in it passes whole.
	if f.wants != nil && !f.sealed && n >= max(len(p), minPage) && p[0] == tableLeaf {
		f.filterLeaf(p)
	}
	return n, err
}

// filterLeaf keeps the wanted rows of a leaf, if it is one of sqlite_schema.
func (s *filterState) filterLeaf(page []byte) {
	be := binary.BigEndian
	cells := int(be.Uint16(page[3:]))
	if leafHeader+2*cells > len(page) {
		return
	}
	var kept []byte
	for pointer := range slices.Chunk(page[leafHeader:leafHeader+2*cells], 2) {
		kind, table, ok := schemaRow(page[min(int(be.Uint16(pointer)), len(page)):])
		if !ok {
			return
		}
		if s.wants(kind, table) {
			kept = append(kept, pointer...)
		}
	}
	if kept == nil { // a leaf may not be empty
		at := len(page) - len(filler)
		copy(page[at:], filler)
		kept = be.AppendUint16(nil, uint16(at))
		clear(page[1:leafHeader])
		copy(page[5:], kept)
	}
	copy(page[leafHeader:], kept)
	be.PutUint16(page[3:], uint16(len(kept)/2))
	s.filtered = true
}

// filler is a cell with a row that is quick to parse, any number of times. It has the
// row's size and id, the size of its header, and the five values' types and bytes.
const filler = "\x4e\x01" + "\x06\x15\x21\x21\x08\x6d" + "view" + "cartouche_" + "cartouche_" +
	"create view if not exists cartouche_ as select 0"

// schemaRow reads the type and the tbl_name of a cell, and reports whether it has the
// five columns of sqlite_schema.
func schemaRow(cell []byte) (kind, table []byte, ok bool) {
	_, cell = varint(cell) // the row's size
	_, cell = varint(cell) // its id
	size, header := varint(cell)
	if size > uint64(len(cell)) || size < uint64(len(cell)-len(header)) {
		return nil, nil, false
	}
	header, values := cell[len(cell)-len(header):size], cell[size:max(int(size), min(len(cell), inPage))]
	var texts [3][]byte
	for i := range 5 {
		var serialType uint64
		if len(header) == 0 {
			return nil, nil, false
		}
		serialType, header = varint(header)
		if i < len(texts) {
			length := min((max(serialType, 13)-13)/2, uint64(len(values)))
			texts[i], values = values[:length], values[length:]
		}
	}
	return texts[0], texts[2], len(header) == 0
}

// varint reads one of SQLite's, whose ninth byte has eight bits.
func varint(b []byte) (value uint64, rest []byte) {
	for i, next := range b {
		if i == 8 {
			return value<<8 | uint64(next), b[9:]
		}
		value = value<<7 | uint64(next&0x7f)
		if next < 0x80 {
			return value, b[i+1:]
		}
	}
	return value, nil
}
