package geojson

import "cartouche/sdo"

// ParseGeometry reads one geometry object.
func ParseGeometry(text []byte) (sdo.Geometry, error) {
	var p parser
	if err := p.Parse(text); err != nil {
		return sdo.Geometry{}, err
	}
	return p.Geometry, nil
}
