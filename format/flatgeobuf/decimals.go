package flatgeobuf

import (
	"slices"

	"cartouche/format/internal/cell"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/output"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// FlatGeobuf has no decimals. They are encoded as text, and at the end a column
// becomes one of doubles if those keep the digits of all its values.

// noteLong marks the columns of decimals that have a value which a double would round.
func (w *writer) noteLong(rows *sdo.Batch) {
	for i, place := range w.attributes {
		values := &rows.Columns[place]
		for row := 0; values.Type == sdo.Decimal && !w.long[i] && row < values.Len(); row++ {
			w.long[i] = !values.IsNull(row) && !cell.FitsReal(values.BytesAt(row))
		}
	}
}

// becomesReal reports whether the ith attribute is a column of decimals that doubles hold.
func (w *writer) becomesReal(i int) bool {
	return w.schema.Fields[w.attributes[i]].Type == sdo.Decimal && !w.long[i]
}

// settleDecimals names the columns that stay text, and reports whether any becomes real.
func (w *writer) settleDecimals() (anyReal bool) {
	var asText []string
	for i, place := range w.attributes {
		anyReal = anyReal || w.becomesReal(i)
		if w.long[i] {
			asText = append(asText, w.schema.Fields[place].Name)
		}
	}
	output.Name(w.options.Notices, "FlatGeobuf's numbers hold 15 digits, so these decimals are written as text", asText)
	return anyReal
}

// appendSettled appends what appendProperty wrote for a feature, with doubles for those decimals.
func (w *writer) appendSettled(dst, properties []byte) []byte {
	for len(properties) > 0 {
		i, size := int(le.Uint16(properties)), 8
		if t := w.schema.Fields[w.attributes[i]].Type; t == sdo.Boolean {
			size = 1
		} else if !slices.Contains([]sdo.Type{sdo.Integer, sdo.Real}, t) {
			size = 4 + int(le.Uint32(properties[2:]))
		}
		if w.becomesReal(i) {
			v, _ := decimal.Parse(properties[6 : 2+size])
			dst = chunks.AppendDouble(append(dst, properties[:2]...), v)
		} else {
			dst = append(dst, properties[:2+size]...)
		}
		properties = properties[2+size:]
	}
	return dst
}
