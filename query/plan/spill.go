package plan

import (
	"fmt"
	"os"

	"cartouche/internal/flat"
	"cartouche/internal/scratch"
	"cartouche/sdo"

	"github.com/edsrzf/mmap-go"
)

// spillFile is a temporary file of columns, which is mapped once all are written. It is made on
// first use, and lasts until the run ends.
type spillFile struct {
	run     *Run
	file    *os.File
	size    int
	spilled []spilledColumns
}

type spilledColumns struct {
	columns []sdo.Column
	at      int
}

// write appends what flat.AppendColumn has made of some columns. It empties those until load.
func (f *spillFile) write(columns []sdo.Column, data []byte) (err error) {
	if f.file == nil {
		file, err := scratch.File("")
		if err != nil {
			return fmt.Errorf("the query needs a temporary file: %w", err)
		}
		f.file = file
		f.run.Defer(func() {
			_ = file.Close()
			scratch.Remove(file.Name())
		})
	}
	for i := range columns {
		columns[i] = sdo.Column{Type: columns[i].Type}
	}
	f.spilled = append(f.spilled, spilledColumns{columns, f.size})
	f.size += len(data)
	_, err = f.file.Write(data)
	return err
}

// load gives the columns that were written their values back, in the mapped file.
func (f *spillFile) load() error {
	if f.file == nil {
		return nil
	}
	mapped, err := mmap.Map(f.file, mmap.RDONLY, 0)
	if err != nil {
		return err
	}
	f.run.Defer(func() { _ = mapped.Unmap() })
	for i := 0; i < len(f.spilled) && err == nil; i++ {
		err = readFlat(f.spilled[i].columns, mapped[f.spilled[i].at:])
	}
	f.spilled = nil
	return err
}

// readFlat points some columns, which have their types, at what flat.AppendColumn has made.
func readFlat(columns []sdo.Column, data []byte) (err error) {
	for i := 0; i < len(columns) && err == nil; i++ {
		columns[i], data, err = flat.Column(data, columns[i].Type)
	}
	return err
}
