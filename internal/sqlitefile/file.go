// Package sqlitefile writes an SQLite file of sorted rows directly, page by page.
//
// SQLite takes a fixed time to bind and encode each value, which is most of the
// cost of a load. From one table into an empty twin it copies whole records
// instead. So a load writes its rows here, and SQLite copies them into the store,
// whose own pages only SQLite ever writes. A new GeoPackage is such a file, to which
// SQLite adds the catalogue.
package sqlitefile

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"cartouche/sdo"
)

const (
	// LargePage is the largest size of a page. Any power of two from 512 up will do.
	LargePage = 32 << 10
	// MaxDefinition is the longest CREATE TABLE statement for AddTable with large
	// pages. Those of a layer's tables must fit the first page together.
	MaxDefinition = LargePage / 4
	fileHeader    = 100
	// lockOffset is the place of the page that SQLite locks, which holds no data.
	lockOffset = 1 << 30
)

// Output is an empty file.
type Output interface {
	io.Writer
	io.WriterAt
}

// File is a file being written.
type File struct {
	file     Output
	out      *bufio.Writer
	pageSize int
	pages    uint32
	lockPage uint32
	spill    []byte // for a page of overflow
	tables   []*Table
	err      error
}

// New starts a file.
func New(file Output, pageSize int) *File {
	f := &File{file: file, out: bufio.NewWriterSize(file, 1<<20), pageSize: pageSize,
		lockPage: uint32(lockOffset/pageSize + 1), spill: make([]byte, pageSize)}
	f.write(f.spill) // the first page comes last
	return f
}

// Err returns the error, if any, that writing has met so far. Finish returns it too.
func (f *File) Err() error { return f.err }

// after returns the number of the page of data that follows another.
func (f *File) after(number uint32) uint32 {
	if number+1 == f.lockPage {
		number++
	}
	return number + 1
}

// write adds a page and returns its number.
func (f *File) write(page []byte) uint32 {
	if f.pages = f.after(f.pages); f.pages == f.lockPage+1 {
		_, _ = f.out.Write(make([]byte, f.pageSize)) // f.out repeats an error
	}
	_, f.err = f.out.Write(page)
	return f.pages
}

// Table is a table being filled in the order of its key, whose columns are
// integers. A key of one column is the row id; any other is for a table WITHOUT ROWID.
type Table struct {
	name, definition string
	key              []int
	tree             Tree
	order            []int // of the columns in a record
	last             []int64
	record           Record
}

// AddTable starts a table with its CREATE TABLE statement, its number of columns
// and the places of those of its key.
func (f *File) AddTable(name, definition string, columns int, key []int) *Table {
	t := &Table{name: name, definition: definition, key: key, tree: Tree{file: f, byRowID: len(key) == 1}}
	if !t.tree.byRowID {
		t.order = slices.Clone(key)
	}
	for i := range columns {
		if !slices.Contains(t.order, i) {
			t.order = append(t.order, i)
		}
	}
	f.tables = append(f.tables, t)
	return t
}

// Add appends rows. A column with no rows at all is null throughout.
func (t *Table) Add(rows *sdo.Batch) error {
	columns := make([]*sdo.Column, len(t.order))
	for i, place := range t.order {
		columns[i] = &rows.Columns[place]
		if t.tree.byRowID && place == t.key[0] {
			columns[i] = &sdo.Column{} // the row id stands for it
		}
	}
	for len(columns) > 1 && columns[len(columns)-1].Len() == 0 { // a record may end early
		columns = columns[:len(columns)-1]
	}
	key := make([]int64, len(t.key))
	for row := range rows.Len() {
		for i, place := range t.key {
			key[i] = rows.Columns[place].Ints[row]
		}
		if t.last != nil && slices.Compare(key, t.last) <= 0 {
			return fmt.Errorf("the key %v follows %v", key, t.last)
		}
		t.last = append(t.last[:0], key...)
		t.record.Reset()
		for _, c := range columns {
			t.record.Value(c, row)
		}
		t.tree.Add(key[0], &t.record)
	}
	return nil
}

// Finish completes the file, and leaves it open.
func (f *File) Finish() error {
	schema := Tree{file: f, byRowID: true, levels: []*page{newPage(f.pageSize, tableLeaf, fileHeader)}}
	for i, t := range f.tables {
		var row Record
		row.Text("table")
		row.Text(t.name)
		row.Text(t.name)
		row.Int(t.tree.Finish())
		row.Text(t.definition)
		schema.Add(int64(i+1), &row)
	}
	first := schema.levels[0].seal(0)
	copy(first, "SQLite format 3\x00\x00\x00\x01\x01\x00\x40\x20\x20")
	binary.BigEndian.PutUint16(first[16:], uint16(f.pageSize))
	binary.BigEndian.PutUint32(first[28:], f.pages)
	binary.BigEndian.PutUint32(first[44:], 4) // the schema format
	binary.BigEndian.PutUint32(first[56:], 1) // UTF-8
	if err := f.out.Flush(); err != nil {
		return err
	}
	_, err := f.file.WriteAt(first, 0)
	return err
}
