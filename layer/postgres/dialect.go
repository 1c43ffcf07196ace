package postgres

import (
	"encoding/binary"

	"cartouche/layer/driver"

	"github.com/jackc/pgx/v5/pgtype"
)

// Now is the server's present time, in microseconds since 1970.
const Now = "(extract(epoch from clock_timestamp()) * 1000000)::bigint"

// Dialect returns PostgreSQL's SQL.
func (d *Database) Dialect() *driver.Dialect { return &dialect }

// The subquery around a list keeps the planner from weighing each item.
var dialect = driver.Dialect{
	Now:          func() string { return Now },
	RowID:        "ctid",
	ForUpdate:    " for update",
	SkipLocked:   " for update skip locked",
	ForKeyShare:  " for key share",
	InUUIDs:      " = any((select $1::uuid[])::uuid[])",
	UUIDs:        func(n int, id func(int) []byte) any { return binaryList(pgtype.UUIDOID, n, id) },
	InRows:       "ctid = any((select $1::tid[])::tid[])",
	NumberedRows: "(select r, n - 1 as n from unnest($1::tid[]) with ordinality u(r, n))",
	Rows:         func(n int, rowID func(int) []byte) any { return binaryList(pgtype.TIDOID, n, rowID) },
	InQuery:      "= any(array(%s))",
	BytewiseText: `text collate "C"`,
	UUID:         "uuid",
	UUIDText:     "replace(%s::text, '-', '')",
	AsJSON:       "%s::json",
	TimeText:     "to_timestamp(%s / 1e6)",
}

// binaryList returns an array with no null, in binary format.
func binaryList(oid uint32, n int, item func(int) []byte) []byte {
	list := make([]byte, 0, 20+20*n)
	for _, word := range [...]uint32{1, 0, oid, uint32(n), 1} { // dimensions, nulls, type, length, first index
		list = binary.BigEndian.AppendUint32(list, word)
	}
	for i := range n {
		value := item(i)
		list = append(binary.BigEndian.AppendUint32(list, uint32(len(value))), value...)
	}
	return list
}
