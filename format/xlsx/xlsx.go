// Package xlsx reads and writes Excel workbooks. Each sheet of data is a
// layer, read as a CSV file is. The writer makes one sheet, with the geometry
// as WKT, and never a formula.
//
// The code is our own because excelize takes five times the CPU time to write a sheet,
// and seven times to read one: bench/libraries measures that.
package xlsx

import (
	"time"

	"cartouche/format"
)

// Format is the Office Open XML workbook.
var Format = format.Format{Name: "xlsx", Extensions: []string{".xlsx", ".xlsm"}, NamesLayer: true,
	NoCRS: true, MoreLayers: true,
	Unicode: true, Sheet: true, Layers: layers, Open: open, NewWriter: newWriter}

// Excel's limits.
const (
	maxRows      = 1 << 20
	maxColumns   = 1 << 14
	maxCellUnits = 32767 // of UTF-16
)

// A date is a count of days. Excel takes 1900 for a leap year, so the count
// is steady only from that March on.
const (
	epoch1900       = -25569 // day 0, in days since 1970
	epoch1904       = -24107
	firstSteadyDay  = 61
	lastDay         = 2958465 // 9999-12-31
	millisecondsDay = int64(24 * time.Hour / time.Millisecond)
)
