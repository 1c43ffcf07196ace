// Package image writes an SQLite file of sorted rows directly, page by page.
//
// SQLite takes a fixed time to bind and encode each value, which is most of the
// cost of a load. From one table into an empty twin it copies whole records
// instead. So a load writes its rows here, and SQLite copies them into the store,
// whose own pages only SQLite ever writes.
package image

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

const (
	pageSize = 32 << 10
	// lockPage holds the bytes that SQLite locks, and no data.
	lockPage = 1<<30/pageSize + 1
	// MaxDefinition is the longest CREATE TABLE statement. Those of a layer's
	// tables must fit the first page together.
	MaxDefinition = pageSize / 4
	fileHeader    = 100
)

// File is an image being written.
type File struct {
	file   *os.File
	out    *bufio.Writer
	pages  uint32
	tables []*Table
}

// New starts an image in an empty file.
func New(file *os.File) *File {
	f := &File{file: file, out: bufio.NewWriterSize(file, 1<<20)}
	f.write(make([]byte, pageSize)) // the first page comes last
	return f
}

// write adds a page and returns its number. f.out keeps any error for Finish.
func (f *File) write(page []byte) uint32 {
	if f.pages++; f.pages == lockPage {
		_, _ = f.out.Write(make([]byte, pageSize))
		f.pages++
	}
	_, _ = f.out.Write(page)
	return f.pages
}

// Table is a table being filled in the order of its key, whose columns are
// integers. A key of one column is the row id; any other is for a table WITHOUT ROWID.
type Table struct {
	driver.Table
	definition string
	tree       tree
	order      []int // of the columns in a record
	last       []int64
	record     record
}

// AddTable starts a table with its CREATE TABLE statement.
func (f *File) AddTable(table driver.Table, definition string) *Table {
	t := &Table{Table: table, definition: definition, tree: tree{file: f, byRowID: len(table.Key) == 1}}
	if !t.tree.byRowID {
		t.order = slices.Clone(table.Key)
	}
	for i := range table.Fields {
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
		if columns[i] = &rows.Columns[place]; t.tree.byRowID && place == t.Key[0] {
			columns[i] = &sdo.Column{} // the row id stands for it
		}
	}
	for len(columns) > 1 && columns[len(columns)-1].Len() == 0 { // a record may end early
		columns = columns[:len(columns)-1]
	}
	key := make([]int64, len(t.Key))
	for row := range rows.Len() {
		for i, place := range t.Key {
			key[i] = rows.Columns[place].Ints[row]
		}
		if t.last != nil && slices.Compare(key, t.last) <= 0 {
			return fmt.Errorf("the key %v follows %v", key, t.last)
		}
		t.last = append(t.last[:0], key...)
		t.tree.add(key[0], t.record.encode(columns, row))
	}
	return nil
}

// Finish completes the file, and leaves it open.
func (f *File) Finish() error {
	schema := tree{file: f, byRowID: true, levels: []*page{newPage(tableLeaf, fileHeader)}}
	for i, t := range f.tables {
		row := sdo.NewBatch([]sdo.Field{{}, {}, {}, {Type: sdo.Integer}, {}})
		c := row.Columns
		c[0].AppendString("table")
		c[1].AppendString(t.Name)
		c[2].AppendString(t.Name)
		c[3].AppendInt(int64(t.tree.finish()))
		c[4].AppendString(t.definition)
		schema.add(int64(i+1), t.record.encode([]*sdo.Column{&c[0], &c[1], &c[2], &c[3], &c[4]}, 0))
	}
	first := schema.levels[0].seal(0)
	copy(first, "SQLite format 3\x00\x00\x00\x01\x01\x00\x40\x20\x20")
	binary.BigEndian.PutUint16(first[16:], pageSize)
	binary.BigEndian.PutUint32(first[28:], f.pages)
	binary.BigEndian.PutUint32(first[44:], 4) // the schema format
	binary.BigEndian.PutUint32(first[56:], 1) // UTF-8
	if err := f.out.Flush(); err != nil {
		return err
	}
	_, err := f.file.WriteAt(first, 0)
	return err
}
