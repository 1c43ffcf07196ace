package layer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"cartouche/sdo"
)

// The endings of a layer's table names.
const (
	layerSuffix = "_sdolayer"
	dimSuffix   = "_sdodim"
	geomSuffix  = "_sdogeom"
	indexSuffix = "_sdoindex"
)

// suffixes are in the order that readers lock the tables, which writers keep to.
var suffixes = []string{layerSuffix, dimSuffix, "", geomSuffix, indexSuffix}

// spatialSuffixes are those that a plain table lacks.
var spatialSuffixes = []string{layerSuffix, dimSuffix, geomSuffix, indexSuffix}

// maxNameBytes is the limit on a layer's name.
const maxNameBytes = 255

// CheckName refuses what cannot name a layer.
func CheckName(name string) error {
	if strings.TrimSpace(name) == "" || len(name) > maxNameBytes || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%.60q cannot name a layer: a name is 1 to %d bytes of text, with no control character",
			name, maxNameBytes)
	}
	return nil
}

// sqlName makes of any name one that needs no quotes, unless it is a keyword:
// lower case, letters, digits and underscores, and at most limit bytes.
func sqlName(name string, limit int) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
			return unicode.ToLower(r)
		}
		return '_'
	}, name)
	if name == "" || name[0] <= '9' {
		name = "_" + name
	}
	return strings.ToValidUTF8(name[:min(len(name), limit)], "")
}

// freeTableName finds a name whose five tables are free, for PostgreSQL's 63
// bytes. Tables that Cartouche did not make are left alone.
func (s *session) freeTableName(ctx context.Context, name string) (string, error) {
	wanted := sqlName(name, 48)
	for _, reserved := range []string{"pg_", "sqlite_", "cartouche_"} {
		if strings.HasPrefix(wanted+"_", reserved) {
			wanted = "_" + wanted
		}
	}
	var failure error
	table := sdo.UniqueName(wanted, func(table string) bool {
		names := make([]string, len(suffixes))
		for i, suffix := range suffixes {
			names[i] = table + suffix
		}
		err := s.conn.Lock(ctx, table+geomSuffix)
		if err != nil {
			failure = err
			return false
		}
		taken, err := s.conn.Exists(ctx, names...)
		failure = errors.Join(failure, err)
		return taken
	})
	if table != wanted && failure == nil {
		s.store.notify(fmt.Sprintf(
			"the name %s is taken in the database, so the tables of layer %s are %[3]s, %[3]s%s and so on",
			wanted, name, table, geomSuffix))
	}
	return table, failure
}

var systemColumns = []string{sdo.GIDField, "xmin", "xmax", "cmin", "cmax", "ctid", "tableoid"}

// newColumn gives a field a column that none of the others has.
func newColumn(field sdo.Field, others []column) column {
	return column{Field: field, Column: sdo.UniqueName(sqlName(field.Name, 58), func(name string) bool {
		return slices.Contains(systemColumns, name) || slices.ContainsFunc(others, func(c column) bool {
			return strings.EqualFold(c.Column, name)
		})
	})}
}
