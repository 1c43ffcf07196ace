package aggregate

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
)

var textType = expr.Type{Type: sdo.Text}

func settleString(c *call) error {
	of := c.of[0].Settled()
	if of.Class != expr.ClassPlain || of.Type != sdo.Text && of.Type != sdo.Binary {
		return c.node.Errorf("string_agg needs text, not %s: cast it, as in string_agg(x::text, ', ')", of)
	}
	c.cast(1, of)
	return c.collects(of, ofSome(func(dst *sdo.Column, args []*sdo.Column) error {
		for row := range args[0].Len() {
			if row > 0 {
				dst.Bytes = append(dst.Bytes, args[1].BytesAt(row)...)
			}
			dst.Bytes = append(dst.Bytes, args[0].BytesAt(row)...)
		}
		dst.EndValue()
		return nil
	}))
}

func settleArray(c *call) error {
	if c.of[0].Class == expr.ClassArray {
		return c.node.Errorf("arrays of arrays are not supported: use json_agg")
	}
	c.keepsNulls = true
	return c.collects(expr.ArrayOf(c.of[0]), ofSome(func(dst *sdo.Column, args []*sdo.Column) error {
		appendArray(dst, args[0])
		return nil
	}))
}

func appendArray(dst, items *sdo.Column) {
	for row := range items.Len() {
		dst.Bytes = expr.AppendItem(dst.Bytes, items, row)
	}
	dst.EndValue()
}

// asJSON settles the type of a JSON aggregate, and makes JSON of one of its arguments.
func (c *call) asJSON(arg int) expr.Type {
	result, convert := expr.Type{Type: sdo.JSON}, "to_json"
	if c.node.Name[:5] == "jsonb" {
		result.Class, convert = expr.ClassJSONB, "to_jsonb"
	}
	if c.node.Distinct && c.Order == nil && arg == 0 { // the text of numbers is not in their order
		c.Order = []expr.Item{{Node: c.Args[0]}}
	}
	c.Args[arg], c.of[arg], c.keepsNulls = expr.Call(convert, c.Args[arg]), result, true
	return result
}

func appendJSON(dst []byte, values *sdo.Column, row int) []byte {
	if values.IsNull(row) {
		return append(dst, "null"...)
	}
	return append(dst, values.BytesAt(row)...)
}

func settleJSONArray(c *call) error {
	separator := ", "
	if class := c.of[0].Class; c.node.Name == "json_agg" && (class == expr.ClassRecord || class == expr.ClassArray) {
		separator = ", \n "
	}
	return c.collects(c.asJSON(0), ofSome(func(dst *sdo.Column, args []*sdo.Column) error {
		dst.Bytes = appendJSON(append(dst.Bytes, '['), args[0], 0)
		for row := 1; row < args[0].Len(); row++ {
			dst.Bytes = appendJSON(append(dst.Bytes, separator...), args[0], row)
		}
		dst.AppendString("]")
		return nil
	}))
}

var errNullName = errors.New("the name of a JSON member cannot be null")

func settleJSONObject(c *call) error {
	c.cast(0, textType)
	c.asJSON(0)
	result := c.asJSON(1)
	opening, colon, closing := "{ ", " : ", " }"
	if result.Class == expr.ClassJSONB {
		opening, colon, closing = "{", ": ", "}"
	}
	return c.collects(result, ofSome(func(dst *sdo.Column, args []*sdo.Column) error {
		names := args[0]
		if slices.Contains(names.Nulls, true) {
			return errNullName
		}
		before := opening
		for _, row := range membersOf(names, result.Class == expr.ClassJSONB) {
			dst.Bytes = append(append(append(dst.Bytes, before...), names.BytesAt(row)...), colon...)
			dst.Bytes, before = appendJSON(dst.Bytes, args[1], row), ", "
		}
		dst.AppendString(closing)
		return nil
	}))
}

// membersOf returns the rows that make an object. Of jsonb, those are the last with
// each name, the shorter names first.
func membersOf(names *sdo.Column, jsonb bool) []int {
	rows := make([]int, names.Len())
	for row := range rows {
		rows[row] = row
	}
	if !jsonb {
		return rows
	}
	compare := func(a, b int) int {
		return cmp.Or(len(names.BytesAt(a))-len(names.BytesAt(b)), bytes.Compare(names.BytesAt(a), names.BytesAt(b)))
	}
	slices.Reverse(rows)
	slices.SortStableFunc(rows, compare)
	return slices.CompactFunc(rows, func(a, b int) bool { return compare(a, b) == 0 })
}
