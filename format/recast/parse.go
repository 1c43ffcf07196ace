package recast

import (
	"bytes"
	"encoding/hex"
	"fmt"

	"cartouche/internal/geomtext"
	"cartouche/sdo"
)

// Parse fills an empty column of further geometries from one of text or bytes: WKT,
// or WKB bare or in hexadecimal. A value that names an SRID is converted to the system,
// and any other is taken to be in it. A blank one is null, and so is a rejected one.
func Parse(dst, src *sdo.Column, system string, reject func(row int, err error)) {
	p := parser{system: system, converters: map[string]*converter{"": {}}}
	for row := range src.Len() {
		text := src.BytesAt(row)
		if src.Type == sdo.Binary {
			p.hex = hex.AppendEncode(p.hex[:0], text)
			text = p.hex
		}
		if text = bytes.TrimSpace(text); len(text) > 0 {
			if err := p.append(dst, text); err != nil {
				reject(row, err)
			}
		}
		dst.PadTo(row + 1)
	}
}

// ParseOne is Parse for one value.
func ParseOne(dst *sdo.Column, text, system string) (failure error) {
	var src sdo.Column
	src.AppendString(text)
	Parse(dst, &src, system, func(_ int, err error) { failure = err })
	return failure
}

type parser struct {
	geomtext.Reader
	system string
	// converters has one for each SRID so far.
	converters map[string]*converter
	srid, hex  []byte
}

func (p *parser) append(dst *sdo.Column, text []byte) error {
	if err := p.Read(text); err != nil {
		return err
	}
	p.srid = geomtext.AppendSRID(p.srid[:0], text)
	c := p.converters[string(p.srid)]
	if c == nil {
		if p.system == "" {
			return fmt.Errorf(
				"it has SRID %s, and is read with no coordinate system: give the column the type geometry:EPSG:%[1]s",
				p.srid)
		}
		transform, err := Transform("EPSG:"+string(p.srid), p.system)
		if err != nil {
			return err
		}
		c = newConverter(transform)
		p.converters[string(p.srid)] = c
	}
	return c.append(dst, &p.Geometry)
}
