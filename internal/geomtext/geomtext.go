// Package geomtext reads a geometry as tables hold it in a cell of text.
package geomtext

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"

	"cartouche/sdo"
)

// Reader reads WKT, or WKB in hexadecimal as PostGIS prints it.
type Reader struct {
	sdo.Geometry
	wkb []byte
}

// Read sets the geometry from text that is not empty.
func (r *Reader) Read(text []byte) (err error) {
	if text[0] != '0' {
		return r.UnmarshalText(text)
	}
	if r.wkb, err = hex.AppendDecode(r.wkb[:0], text); err != nil {
		return fmt.Errorf("%.40q is neither WKT nor hexadecimal WKB", text)
	}
	return r.UnmarshalBinary(r.wkb)
}

// AppendSRID appends the SRID that EWKT or hexadecimal EWKB declares, if any.
func AppendSRID(dst, text []byte) []byte {
	var head [9]byte
	if len(text) > 5 && bytes.EqualFold(text[:5], []byte("SRID=")) {
		code, _, _ := bytes.Cut(text[5:min(len(text), 16)], []byte(";"))
		if code = bytes.TrimSpace(code); string(code) != "0" {
			return append(dst, code...)
		}
	} else if len(text) >= 2*len(head) && text[0] == '0' {
		if _, err := hex.Decode(head[:], text[:2*len(head)]); err != nil {
			return dst
		}
		if head[0] == 1 {
			slices.Reverse(head[1:5])
			slices.Reverse(head[5:])
		}
		if code := int(head[6])<<16 | int(head[7])<<8 | int(head[8]); head[1]&0x20 != 0 && code != 0 {
			return fmt.Append(dst, code)
		}
	}
	return dst
}
