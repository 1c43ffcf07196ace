package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"cartouche/sdo"
)

// An answer is the digest of a CSV result: its rows, in order of their hashes.
// It does not depend on the order of rows, the spelling of numbers, or where a
// ring starts and which way it runs.
type answer []digest

type digest struct {
	Hash    uint64  // of what must be equal
	Measure float64 // what need only be close: a distance, or a cut shape's length
	Rough   bool    // Measure may differ by roughTolerance
	Key     float64 // the first column, to point at a row that differs
}

// A check says what is compared.
type check struct {
	columns []string // by name; if nil, all of them by place
	// cut says that the shapes were computed, so that their last digits may
	// differ. Their lengths are compared instead of their vertices.
	cut bool
}

// tolerance is the share by which two measures may differ, beside the last
// digits of a very small one.
const tolerance = 1e-4

// A column named roughly is measured on the ground by one side, and on a map by the other.
const (
	roughly        = "roughly"
	roughTolerance = 0.02
)

func (c check) readFile(path string) (answer, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return c.read(file)
}

func (c check) read(r io.Reader) (a answer, err error) {
	in := bufio.NewReaderSize(r, 1<<16)
	start, _ := in.Peek(20)
	rows := csv.NewReader(in)
	decimalComma := bytes.ContainsRune(start, ';')
	if decimalComma {
		rows.Comma = ';'
	}
	header, err := rows.Read()
	if err != nil {
		return nil, fmt.Errorf("the result has no header: %w", err)
	}
	var places []int
	for _, name := range c.columns {
		place := slices.IndexFunc(header, func(h string) bool { return strings.EqualFold(h, name) })
		if place < 0 {
			return nil, fmt.Errorf("the result has no column %s, only %s", name, header)
		}
		places = append(places, place)
	}
	for place := len(places); c.columns == nil && place < len(header); place++ {
		places = append(places, place)
	}
	rows.ReuseRecord = true
	var g sdo.Geometry
	for {
		row, err := rows.Read()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		var d digest
		for i, place := range places {
			number, isNumber := parseNumber(row[place], decimalComma)
			if i == 0 {
				d.Key = number
			}
			switch text := row[place]; {
			case header[place] == sdo.GeometryField && text != "":
				if err := g.UnmarshalText([]byte(text)); err != nil {
					return nil, err
				}
				if hash, length := outline(&g); c.cut {
					d.Measure = length
				} else {
					d.Hash = mix(d.Hash, hash)
				}
			case header[place] == "distance" || header[place] == "measure" || header[place] == roughly:
				d.Measure, d.Rough = number, header[place] == roughly
			case isNumber:
				d.Hash = mix(d.Hash, math.Float64bits(number))
			default:
				d.Hash = mix(d.Hash, hashText(text))
			}
		}
		a = append(a, d)
	}
	slices.SortFunc(a, func(x, y digest) int { return cmp.Or(cmp.Compare(x.Hash, y.Hash), cmp.Compare(x.Measure, y.Measure)) })
	return a, nil
}

func parseNumber(text string, decimalComma bool) (float64, bool) {
	if text == "" || text[0] > '9' {
		return 0, false
	}
	if decimalComma {
		text = strings.Replace(text, ",", ".", 1)
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}

func mix(hash, value uint64) uint64 {
	hash = (hash*31 + value + 1) * 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>32) * 0xd6e8feb86659fd93
	return hash ^ hash>>32
}

func hashText(text string) (hash uint64) {
	for i := range len(text) {
		hash = mix(hash, uint64(text[i]))
	}
	return hash
}

// outline hashes the set of a shape's points and edges, to nine decimals, and
// adds up the edges' lengths.
func outline(g *sdo.Geometry) (hash uint64, length float64) {
	vertex := func(p sdo.Point) uint64 {
		return mix(mix(0, uint64(int64(math.Round(p.X*1e9)))), uint64(int64(math.Round(p.Y*1e9))))
	}
	hash = uint64(g.Dimension())
	for _, path := range g.Paths() {
		if len(path) == 1 {
			hash += vertex(path[0])
		}
		for i, p := range path[1:] {
			hash += mix(0, vertex(path[i])+vertex(p))
			length += math.Hypot(p.X-path[i].X, p.Y-path[i].Y)
		}
	}
	return hash, length
}

// compare counts the rows that differ. That is an error, unless they are at
// most the share slack of the rows that the other side gave.
func compare(ours, theirs answer, slack float64) (differing int, err error) {
	var extra, missing, apart []float64
	for a, b := ours, theirs; len(a) > 0 || len(b) > 0; {
		switch {
		case len(b) == 0 || len(a) > 0 && a[0].Hash < b[0].Hash:
			extra, a = append(extra, a[0].Key), a[1:]
		case len(a) == 0 || b[0].Hash < a[0].Hash:
			missing, b = append(missing, b[0].Key), b[1:]
		default:
			share := tolerance
			if b[0].Rough {
				share = roughTolerance
			}
			if !(math.Abs(a[0].Measure-b[0].Measure) <= share*b[0].Measure+1e-9) {
				apart = append(apart, a[0].Key)
			}
			a, b = a[1:], b[1:]
		}
	}
	differing = max(len(extra), len(missing)) + len(apart)
	if float64(differing) <= math.Ceil(slack*float64(len(theirs))) {
		return differing, nil
	}
	some := func(keys []float64) string { return fmt.Sprintf("%d %.0f", len(keys), keys[:min(len(keys), 3)]) }
	return differing, fmt.Errorf("%d rows against %d; with their first keys, only ours: %s, only theirs: %s, another measure: %s",
		len(ours), len(theirs), some(extra), some(missing), some(apart))
}
