package testenv

import (
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// IsPostgres reports whether a store's location is a PostgreSQL database.
func IsPostgres(location string) bool { return strings.Contains(location, "://") }

// SQL runs statements on a store as any other client would, and returns their
// rows as text.
func SQL(t testing.TB, location, sql string) [][]string {
	t.Helper()
	run := sqliteSQL
	if IsPostgres(location) {
		run = postgresSQL
	}
	rows, err := run(location, sql)
	if err != nil {
		t.Fatalf("%.300s: %v", sql, err)
	}
	return rows
}

func sqliteSQL(path, sql string) (rows [][]string, err error) {
	conn, err := sqlite3.Open(path)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	for err = conn.BusyTimeout(time.Minute); err == nil && sql != ""; {
		var statement *sqlite3.Stmt
		statement, sql, err = conn.Prepare(sql)
		if statement == nil {
			break
		}
		for statement.Step() {
			row := make([]string, statement.ColumnCount())
			for i := range row {
				row[i] = statement.ColumnText(i)
			}
			rows = append(rows, row)
		}
		err = statement.Close()
	}
	return rows, err
}

// Must returns a value, and panics if it came with an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
