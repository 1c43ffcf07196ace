//go:build excelize

package main

import (
	"os"
	"strconv"

	"github.com/xuri/excelize/v2"

	"cartouche/sdo"
)

// read reads a sheet with the columns of fields, in one pass and with no
// look at types or styles.
func read(path string, use func(*sdo.Batch)) error {
	file, err := excelize.OpenFile(path, excelize.Options{RawCellValue: true})
	if err != nil {
		return err
	}
	defer file.Close()
	rows, err := file.Rows(file.GetSheetName(0))
	if err != nil {
		return err
	}
	rows.Next() // the header
	batch := sdo.NewBatch(fields)
	for rows.Next() {
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return err
		}
		for i, cell := range cells {
			if err := batch.Columns[i].AppendParsed(cell); err != nil {
				return err
			}
		}
		if batch.Len() == batchRows {
			use(batch)
			batch = sdo.NewBatch(fields)
		}
	}
	use(batch)
	return rows.Error()
}

func write(out *os.File, batches []*sdo.Batch) error {
	file := excelize.NewFile()
	defer file.Close()
	w, err := file.NewStreamWriter("Sheet1")
	if err != nil {
		return err
	}
	if err := w.SetRow("A1", []any{fields[0].Name, fields[1].Name, fields[2].Name, fields[3].Name}); err != nil {
		return err
	}
	line := 1
	for _, batch := range batches {
		c := batch.Columns
		for row := range batch.Len() {
			line++
			cells := []any{c[0].Ints[row], c[1].BytesAt(row), c[2].Reals[row], c[3].AppendText(nil, row)}
			if err := w.SetRow("A"+strconv.Itoa(line), cells); err != nil {
				return err
			}
		}
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return file.Write(out)
}
