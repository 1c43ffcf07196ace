package csv

import (
	"fmt"
	"slices"
	"testing"
)

func rowsOf(parts ...[]byte) (rows []string, err error) {
	s := scanner{separator: ',', line: 1}
	for _, part := range parts {
		for s.reset(part, s.line); s.next(); {
			rows = append(rows, fmt.Sprint(s.row))
		}
		if s.err != nil {
			break
		}
	}
	return rows, s.err
}

// FuzzBlocks checks that where a file is cut into blocks changes nothing.
func FuzzBlocks(f *testing.F) {
	f.Add([]byte("a, \"b\"\"\r\n\" ,6\" c\r\n\"d\" e,\"\"\r\"f\n"), uint(20))
	f.Fuzz(func(t *testing.T, data []byte, size uint) {
		cut := wholeRows(data[:size%uint(len(data)+1)], ',')
		want, wantErr := rowsOf(data)
		if got, err := rowsOf(data[:cut], data[cut:]); !slices.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Errorf("cut at %d: %v (%v), want %v (%v)", cut, got, err, want, wantErr)
		}
	})
}
