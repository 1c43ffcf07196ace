package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"

	"github.com/jackc/pgx/v5/pgtype"
)

// Where COPY will not do, rows travel as arguments: a binary array for each column.

var typeOIDs = [...]uint32{sdo.Text: pgtype.TextOID, sdo.Integer: pgtype.Int8OID, sdo.Real: pgtype.Float8OID,
	sdo.Boolean: pgtype.BoolOID, sdo.Date: pgtype.DateOID, sdo.Timestamp: pgtype.TimestampOID,
	sdo.Instant: pgtype.TimestamptzOID, sdo.JSON: pgtype.JSONOID, sdo.Binary: pgtype.ByteaOID,
	sdo.Decimal: pgtype.NumericOID, sdo.WKB: pgtype.ByteaOID}

// arrayBytes is about the most that one statement takes. The server's limit is 1 GB.
const arrayBytes = 16 << 20

// arrays is some rows as the relation v of a statement.
type arrays struct {
	// from defines v. Its column n counts the rows from 0.
	from string
	args []any
	// values has SQL for each column, of the type that the table has for it.
	values []string
}

// inArrays passes on the columns at some places of the rows, in runs that one statement
// can take. It refuses a value that its column would round.
func (t *tx) inArrays(ctx context.Context, table driver.Table, rows *sdo.Batch, places []int, use func(arrays) error) error {
	for start, end := 0, 0; start < rows.Len(); start = end {
		var a arrays
		a.args, end = encodeArrays(rows, places, start)
		// The subqueries hide the arrays' length, so that the planner goes by the table's index.
		columns := []string{fmt.Sprintf("generate_series((select %d), %d) n", start, end-1)}
		for i, place := range places {
			f, name := table.Fields[place], fmt.Sprint("c", i)
			columns = append(columns, fmt.Sprintf("unnest((select $%d::%s[])) %s", i+1, t.TypeName(f.Type), name))
			value, err := t.converted(ctx, table, f, "v."+name, a.args[i])
			if err != nil {
				return err
			}
			a.values = append(a.values, value)
		}
		a.from = "(select " + strings.Join(columns, ",") + ") v"
		if err := use(a); err != nil {
			return err
		}
	}
	return nil
}

// encodeArrays takes rows from start on, and returns the row that it stopped at.
func encodeArrays(rows *sdo.Batch, places []int, start int) (args []any, end int) {
	const header = 20
	encoded := make([][]byte, len(places))
	for i := range encoded {
		encoded[i] = make([]byte, header, header+12*min(rows.Len()-start, 1024))
	}
	var one []byte
	end = start
	for size := 0; end < rows.Len() && size < arrayBytes; end++ {
		for i := range places {
			one = AppendRow(one[:0], rows, places[i:i+1], end)
			encoded[i] = append(encoded[i], one[2:]...) // an element is a field of COPY
			size += len(one)
		}
	}
	for i, array := range encoded {
		// One dimension, perhaps with nulls; the type; the length, and the first subscript.
		for word, v := range [...]uint32{1, 1, typeOIDs[rows.Columns[places[i]].Type], uint32(end - start), 1} {
			binary.BigEndian.PutUint32(array[4*word:], v)
		}
		args = append(args, array)
	}
	return args, end
}

func (t *tx) Update(ctx context.Context, table driver.Table, rows *sdo.Batch) (found int, err error) {
	places := make([]int, len(table.Fields))
	for i := range places {
		places[i] = i
	}
	err = t.inArrays(ctx, table, rows, places, func(a arrays) error {
		var sets, keys []string
		for i, f := range table.Fields {
			equation := driver.Quote(f.Name) + " = " + a.values[i]
			if slices.Contains(table.Key, i) {
				keys = append(keys, "t."+equation)
			} else {
				sets = append(sets, equation)
			}
		}
		updated, err := t.Query(ctx, driver.Fields("i"), fmt.Sprintf("update %s t set %s from %s where %s returning 1",
			driver.Quote(table.Name), strings.Join(sets, ","), a.from, strings.Join(keys, " and ")), a.args...)
		found += updated.Len()
		return err
	})
	return found, err
}

func (t *tx) Match(ctx context.Context, table driver.Table, values *sdo.Column) (*sdo.Batch, error) {
	table.Fields = table.Fields[1:]
	matches := sdo.NewBatch(driver.Fields("ii"))
	err := t.inArrays(ctx, table, &sdo.Batch{Columns: []sdo.Column{*values}}, []int{0}, func(a arrays) error {
		found, err := t.Query(ctx, driver.Fields("ii"), fmt.Sprintf("select v.n, t.sdo_gid from %s t join %s on t.%s = %s%s",
			driver.Quote(table.Name), a.from, driver.Quote(table.Fields[0].Name), a.values[0], t.holding(" of t")), a.args...)
		for row := range found.Len() {
			matches.AppendRow(found, row)
		}
		return err
	})
	return matches, err
}
