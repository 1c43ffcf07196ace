package crs

import (
	"fmt"
	"strconv"
	"strings"

	"cartouche/sdo"
)

// OfEWKT returns the system that the prefix "SRID=n;" of a geometry's text names.
// It is nil if there is no prefix, or if n is 0 or -1, which PostGIS has for none.
func OfEWKT(text string) (*CRS, error) {
	prefix, _, found := strings.Cut(text, ";")
	word, number, _ := strings.Cut(prefix, "=")
	if !found || !strings.EqualFold(strings.TrimSpace(word), "SRID") {
		return nil, nil
	}
	srid, err := strconv.Atoi(strings.TrimSpace(number))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the SRID %.20q is not a whole number", number)
	case srid == 0 || srid == -1:
		return nil, nil
	}
	return parseCode(strconv.Itoa(srid))
}

// ParseEWKT reads a geometry with finite coordinates, and its system as OfEWKT does.
func ParseEWKT(text string) (sdo.Geometry, *CRS, error) {
	g, err := sdo.ParseWKT(text)
	if err != nil {
		return g, nil, err
	}
	if err := g.CheckFinite(); err != nil {
		return g, nil, fmt.Errorf("WKT: %w", err)
	}
	system, err := OfEWKT(text)
	return g, system, err
}
