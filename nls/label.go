package nls

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"cartouche/sdo"
)

// namesLabel reports whether a column's name says that its numbers are labels
// and not amounts.
func namesLabel(name string) bool {
	const (
		whole = "id ids gid fid oid uid pk fk key ref no nr num number code codes cd kod kode zip plz cp cep cap pin ags insee iso " +
			"srid epsg crs isbn ean sku phone tel fax yr yyyy jahr année annee año ano anno jaar år rok год tract block blkgrp statefp countyfp"
		endings = "code year jahr fips geoid objectid osmid nummer número numero numéro código codigo phone 年 年度 番号 コード"
	)
	words := splitName(name)
	for i, word := range words {
		counting := i == 0 && len(words) > 1 && (word == "num" || word == "number" || word == "no") // num_people
		rate := i > 0 && words[i-1] == "per"                                                        // visits_per_year
		if counting || rate {
			continue
		}
		if slices.Contains(strings.Fields(whole), word) || isJoinedID(word) ||
			slices.ContainsFunc(strings.Fields(endings), func(ending string) bool { return strings.HasSuffix(word, ending) }) {
			return true
		}
	}
	return false
}

// isJoinedID knows names such as parcelid from words such as paid.
func isJoinedID(word string) bool {
	stem, ok := strings.CutSuffix(word, "id")
	return ok && !slices.ContainsFunc([]string{"a", "b", "val", "sol", "liqu", "flu", "ac", "hum", "cov", "hybr", "rap"},
		func(ending string) bool { return strings.HasSuffix(stem, ending) })
}

// splitName returns in lower case the words of osm_id, ZIPCode or zip5.
func splitName(name string) []string {
	var spaced []rune
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced = append(spaced, ' ')
		}
		spaced, previous = append(spaced, unicode.ToLower(r)), r
	}
	return strings.FieldsFunc(string(spaced), func(r rune) bool { return !unicode.IsLetter(r) })
}

// holdsYears reports whether every value could be a year, and one a recent year.
// Zero stands for a year that is not known.
func holdsYears(c *sdo.Column) bool {
	found := false
	for row := range c.Len() {
		v := c.Float(row)
		if v != 0 && (v < 1000 || v > 2200 || v != math.Trunc(v)) {
			return false
		}
		found = found || v >= 1700
	}
	return found
}
