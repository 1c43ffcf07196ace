// Command generate writes the tables of package crs from the EPSG and Esri data in
// PROJ's proj.db. The columns are described in table/README.md.
//
//	generate PROJ.DB FOLDER
package main

import (
	"embed"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

//go:embed *.sql
var queries embed.FS

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate PROJ.DB FOLDER (set PROJ_DATA to the folder of proj.db)")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(database, folder string) error {
	db, err := sqlite3.OpenFlags(database, sqlite3.OPEN_READONLY)
	if err != nil {
		return fmt.Errorf("%s: %w", database, err)
	}
	defer db.Close()
	if err := db.CreateFunction("measure", 4, sqlite3.DETERMINISTIC, measure); err != nil {
		return err
	}
	if err := db.Exec("PRAGMA temp_store = MEMORY;" + query("views")); err != nil {
		return err
	}
	for _, name := range []string{"systems", "datums", "shifts", "grids", "esri", "esri_shifts", "terms", "version"} {
		rows, err := dump(db, query(name))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := os.WriteFile(filepath.Join(folder, name+".tsv"), rows, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func query(name string) string {
	text, _ := queries.ReadFile(name + ".sql") // a missing file fails as an empty statement
	return string(text)
}

// dump returns the rows of a query as tab-separated lines.
func dump(db *sqlite3.Conn, query string) ([]byte, error) {
	rows, _, err := db.Prepare(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var text []byte
	for rows.Step() {
		for i := range rows.ColumnCount() {
			text = append(append(text, rows.ColumnText(i)...), '\t')
		}
		text[len(text)-1] = '\n'
	}
	return text, rows.Err()
}

// measure is the SQL function (value, unit code, unit type, unit factor). It
// gives the value as text, in degrees, metres or unity.
func measure(ctx sqlite3.Context, args ...sqlite3.Value) {
	const degree, grad, sexagesimal, anyDegree = 9102, 9105, 9110, 9122
	value := args[0].Float()
	switch {
	case args[1].Int() == sexagesimal: // DDD.MMSSsss
		whole, digits, _ := strings.Cut(strconv.FormatFloat(math.Abs(value), 'f', 12, 64), ".")
		degrees, _ := strconv.ParseFloat(whole, 64)
		minutes, _ := strconv.ParseFloat(digits[:2], 64)
		seconds, _ := strconv.ParseFloat(digits[2:4]+"."+digits[4:], 64)
		value = math.Copysign(degrees+minutes/60+seconds/3600, value)
	case args[1].Int() == degree || args[1].Int() == anyDegree: // their factors are rounded
	case args[1].Int() == grad:
		value *= 0.9
	case args[2].Text() == "angle":
		value *= args[3].Float() * 180 / math.Pi
	default:
		value *= args[3].Float()
	}
	ctx.ResultText(strconv.FormatFloat(value, 'g', 15, 64))
}
