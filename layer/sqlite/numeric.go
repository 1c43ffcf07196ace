package sqlite

import (
	"fmt"
	"strconv"
	"strings"

	"cartouche/internal/decimal"
	"cartouche/internal/numeric"
	"cartouche/layer/driver"
	"cartouche/sdo"

	"github.com/ncruces/go-sqlite3"
)

// In a column that plain SQL declared numeric, SQLite holds 64-bit integers and floats.
// If it has room for more digits than a float, as numeric(19) does, it is a column of
// decimals here, which takes only those that SQLite can hold.

func isWideNumeric(declared string) bool {
	const floatDigits = 15
	name, sizes, _ := strings.Cut(strings.ToLower(declared), "(")
	precision := 0
	_, _ = fmt.Sscan(strings.NewReplacer(",", " ", ")", " ").Replace(sizes), &precision)
	return precision > floatDigits && (strings.HasPrefix(name, "num") || strings.HasPrefix(name, "dec"))
}

// bindNumeric binds a decimal for such a column.
func bindNumeric(s *sqlite3.Stmt, place int, c *sdo.Column, row int) error {
	if whole, ok := asInteger(c.BytesAt(row)); ok {
		return s.BindInt64(place, whole)
	}
	return s.BindFloat(place, c.Float(row))
}

func asInteger(d []byte) (int64, bool) {
	whole, err := strconv.ParseInt(string(sdo.TrimDecimal(d)), 10, 64)
	return whole, err == nil
}

// checkNumeric refuses the first decimal that such a column would round.
func checkNumeric(table, column string, c *sdo.Column) error {
	for row := range c.Len() {
		if _, whole := asInteger(c.BytesAt(row)); whole || c.IsNull(row) {
			continue
		}
		if !sdo.IsFiniteDecimal(c.BytesAt(row)) || !numeric.IsFloat(c.BytesAt(row), c.Float(row)) {
			return driver.ValueErrorf("column %s of table %s is SQLite's numeric, which would round %.80s: round the value first, "+
				"or use a column of type `decimal text`", column, table, c.BytesAt(row))
		}
	}
	return nil
}

// appendFloat adds a float to a column of decimals, by its shortest digits.
func appendFloat(c *sdo.Column, v float64) {
	var room [40]byte
	c.AppendDecimal(decimal.Append(room[:0], v))
}

func (t *tx) noteNumeric(table, column string, isNumeric bool) {
	if t.numerics == nil {
		t.numerics = map[[2]string]bool{}
	}
	delete(t.numerics, [2]string{table, column})
	if isNumeric {
		t.numerics[[2]string{table, column}] = true
	}
}
