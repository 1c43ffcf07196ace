package sqlite

import (
	"context"
	"fmt"
	"os"

	"cartouche/internal/scratch"
	"cartouche/internal/sqlitefile"
	"cartouche/layer/driver"
	"cartouche/sdo"
)

const (
	// bulkRows is how many rows the first insert into a new table must bring for
	// the table to be filled through a staging file.
	bulkRows = 1000
	// maxImages is below SQLite's limit on attached files, which cannot be
	// detached before the transaction ends.
	maxImages = 8
)

// bulk is the tables that are created and not yet published.
type bulk struct {
	// empty has the definitions of those that have had no insert.
	empty   map[string]string
	filled  map[string]*sqlitefile.Table
	staging *sqlitefile.File
	// files has every staging file of the transaction. Only the last can be unfinished.
	files []*os.File
}

// stagedTable returns the staged copy of a table that is filled through a staging file, or else nil.
func (b *bulk) stagedTable(table driver.Table, batches []*sdo.Batch) *sqlitefile.Table {
	rows := 0
	for _, batch := range batches {
		rows += batch.Len()
	}
	definition, empty := b.empty[table.Name]
	if !empty || rows == 0 {
		return b.filled[table.Name]
	}
	delete(b.empty, table.Name)
	if rows < bulkRows || len(definition) > sqlitefile.MaxDefinition || len(table.Key) == 0 {
		return nil
	}
	if b.staging == nil {
		if len(b.files) == maxImages {
			return nil
		}
		file, err := scratch.File("")
		if err != nil {
			return nil // plain inserts need no temporary file
		}
		b.files, b.staging, b.filled = append(b.files, file), sqlitefile.New(file, sqlitefile.LargePage),
			map[string]*sqlitefile.Table{}
	}
	b.filled[table.Name] = b.staging.AddTable(table.Name, definition, len(table.Fields), table.Key)
	return b.filled[table.Name]
}

func (t *tx) Publish(ctx context.Context, tables ...driver.Table) error {
	b := &t.bulk
	unfinished, filled := b.staging, b.filled
	b.empty, b.filled, b.staging = nil, nil, nil
	if unfinished == nil {
		return t.restoreAdditions(ctx)
	}
	file, schema := b.files[len(b.files)-1], fmt.Sprint("cartouche_staging", len(b.files))
	if err := unfinished.Finish(); err != nil {
		return err
	}
	err := t.Exec(ctx, "attach $1 as "+schema, file.Name())
	for _, table := range tables {
		if filled[table.Name] != nil && err == nil {
			err = t.Exec(ctx,
				fmt.Sprintf("insert into main.%[1]s select * from %[2]s.%[1]s", driver.Quote(table.Name), schema))
		}
	}
	if err != nil {
		return err
	}
	return t.restoreAdditions(ctx)
}

// close removes the staging files, once no connection has them.
func (b *bulk) close() {
	for _, file := range b.files {
		_ = file.Close()
		scratch.Remove(file.Name())
	}
}
