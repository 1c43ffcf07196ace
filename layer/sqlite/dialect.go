package sqlite

import (
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"cartouche/layer/driver"
)

// Dialect returns SQLite's SQL.
func (d *Database) Dialect() *driver.Dialect { return &dialect }

// The one writer has every row, so nothing locks. A list travels as JSON.
var dialect = driver.Dialect{
	Now:     func() string { return strconv.FormatInt(time.Now().UnixMicro(), 10) },
	RowID:   "rowid",
	InUUIDs: " in (select unhex(value) from json_each($1))",
	UUIDs: func(n int, id func(int) []byte) any {
		return jsonList(n, func(list []byte, i int) []byte {
			return append(hex.AppendEncode(append(list, '"'), id(i)), '"')
		})
	},
	InRows:       "rowid in (select value from json_each($1))",
	NumberedRows: "(select value as r, key as n from json_each($1))",
	Rows: func(n int, rowID func(int) []byte) any {
		return jsonList(n, func(list []byte, i int) []byte { return append(list, rowID(i)...) })
	},
	InQuery:      "in (%s)",
	BytewiseText: "text",
	UUID:         "blob",
	UUIDText:     "lower(hex(%s))",
	AsJSON:       "%s",
	TimeText:     "strftime('%%Y-%%m-%%dT%%H:%%M:%%fZ', %s / 1e6, 'unixepoch')",
}

func jsonList(n int, appendItem func(list []byte, i int) []byte) string {
	list := make([]byte, 0, 20+20*n)
	for i := range n {
		list = append(appendItem(list, i), ',')
	}
	return "[" + strings.TrimSuffix(string(list), ",") + "]"
}
