package crs

import (
	"fmt"

	"cartouche/sdo"
)

// Of returns the coordinate system of a source's geometry, or nil if it has none.
func Of(source sdo.Source) (*CRS, error) {
	info := source.Info()
	if info.Schema.CRS == "" {
		return nil, nil
	}
	system, err := Parse(info.Schema.CRS)
	if err != nil {
		const advice = "set it with: cartouche alter %[1]s --set-crs EPSG:n"
		return nil, fmt.Errorf("the coordinate system of %s: %w; "+advice, info.Name, err)
	}
	return system, nil
}
