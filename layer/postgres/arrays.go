package postgres

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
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
func (t *tx) inArrays(
	ctx context.Context, table driver.Table, rows *sdo.Batch, places []int, use func(arrays) error,
) error {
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
	encoded := make([][]byte, len(places))
	for i := range encoded {
		encoded[i] = make([]byte, arrayHeader, arrayHeader+12*min(rows.Len()-start, 1024))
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
		args = append(args, withHeader(array, rows.Columns[places[i]].Type, end-start))
	}
	return args, end
}

// arrayHeader is the room that an array has before its elements.
const arrayHeader = 20

func withHeader(array []byte, element sdo.Type, length int) []byte {
	// One dimension, perhaps with nulls; the type; the length, and the first subscript.
	for word, v := range [...]uint32{1, 1, typeOIDs[element], uint32(length), 1} {
		binary.BigEndian.PutUint32(array[4*word:], v)
	}
	return array
}

// ReadArrays reads rows that AppendRow made, and passes them on in runs that one statement
// can take, as an argument for each column. The arguments are good until use returns.
func ReadArrays(rows io.Reader, types []sdo.Type, use func(args []any) error) error {
	in, arrays := bufio.NewReaderSize(rows, 1<<16), make([][]byte, len(types))
	for i := range arrays {
		arrays[i] = make([]byte, arrayHeader)
	}
	for {
		n, size := 0, 0
		for ; size < arrayBytes; n++ {
			if _, err := in.Discard(2); err == io.EOF { // the number of fields
				break
			} else if err != nil {
				return err
			}
			for i := range arrays {
				length, err := in.Peek(4)
				if err != nil {
					return err
				}
				start, field := len(arrays[i]), 4+max(0, int(int32(binary.BigEndian.Uint32(length))))
				arrays[i], size = slices.Grow(arrays[i], field)[:start+field], size+field
				if _, err := io.ReadFull(in, arrays[i][start:]); err != nil {
					return err
				}
			}
		}
		if n == 0 {
			return nil
		}
		args := make([]any, len(arrays))
		for i, array := range arrays {
			args[i], arrays[i] = withHeader(array, types[i], n), array[:arrayHeader]
		}
		if err := use(args); err != nil {
			return err
		}
	}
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
		updated, err := driver.All[int64](ctx, t, fmt.Sprintf("update %s t set %s from %s where %s returning 1",
			driver.Quote(table.Name), strings.Join(sets, ","), a.from, strings.Join(keys, " and ")), a.args...)
		found += len(updated)
		return err
	})
	return found, err
}

func (t *tx) Match(ctx context.Context, table driver.Table, values *sdo.Column) ([]driver.Match, error) {
	table.Fields = table.Fields[1:]
	var matches []driver.Match
	err := t.inArrays(ctx, table, &sdo.Batch{Columns: []sdo.Column{*values}}, []int{0}, func(a arrays) error {
		found, err := driver.All[driver.Match](ctx, t, fmt.Sprintf(
			"select v.n as place, t.sdo_gid as gid from %s t join %s on t.%s = %s%s",
			driver.Quote(table.Name), a.from, driver.Quote(table.Fields[0].Name), a.values[0], t.holding(" of t")),
			a.args...)
		matches = append(matches, found...)
		return err
	})
	return matches, err
}
