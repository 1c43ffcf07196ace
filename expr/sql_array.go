package expr

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/sdo"
)

func init() { inSQL.register(arrayFunctions) }

func arrayFunctions() []function {
	dimension := func(of func(n int) int) builder {
		return func(c *compiler, args []*term) *term {
			return c.rowwise(sdo.Integer, func(s *step) error {
				if len(s.text(0)) == 0 || s.intOr(1, 1) != 1 {
					return s.giveNull()
				}
				return s.giveInt(int64(of(countItems(s.text(0)))))
			}, append([]*term{c.array(args[0])}, args[1:]...)...)
		}
	}
	return []function{
		{"array", "|a*", newArray},
		{"row", "|a*", func(c *compiler, args []*term) *term {
			members := make([]Member, len(args))
			for k, t := range args {
				members[k] = Member{fmt.Sprint("f", k+1), t.fullType().Settled()}
			}
			return c.packed(args).as(RecordOf(members...))
		}},
		{"field", "at", field},
		{"index", "ai", func(c *compiler, args []*term) *term {
			if args[0].typ == sdo.JSON {
				return c.call("->", args...)
			}
			return c.itemAt(c.array(args[0]), args[1], c.array(args[0]).fullType().Item())
		}},
		{"slice", "aii", func(c *compiler, args []*term) *term {
			return c.typedRowwise(c.array(args[0]).fullType(), func(s *step) error {
				skipped := max(s.int(1), 1) - 1
				items := skipItems(s.text(0), skipped)
				return s.giveText(items[:len(items)-len(skipItems(items, max(s.int(2), 0)-skipped))])
			}, c.array(args[0]), args[1], args[2])
		}},
		{"array_length,array_upper", "ai", dimension(func(n int) int { return n })},
		{"array_lower", "ai", dimension(func(int) int { return 1 })},
		{"array_ndims", "a", dimension(func(int) int { return 1 })},
		{"cardinality", "a", func(c *compiler, args []*term) *term {
			return c.rowwise(sdo.Integer, func(s *step) error { return s.giveInt(int64(countItems(s.text(0)))) }, c.array(args[0]))
		}},
		{"array_cat", "aa", joinArrays},
		{"array_append", "aa", func(c *compiler, args []*term) *term {
			return joinArrays(c, []*term{args[0], c.itemFor(args[0], args[1])})
		}},
		{"array_prepend", "aa", func(c *compiler, args []*term) *term {
			return joinArrays(c, []*term{c.itemFor(args[1], args[0]), args[1]})
		}},
		{"array_position", "aa", arrayPosition},
		{"array_positions", "aa", arrayPositions},
		{"array_remove", "aa", arrayReplace},
		{"array_replace", "aaa", arrayReplace},
		{"trim_array", "ai", func(c *compiler, args []*term) *term {
			kept := c.rowwise(sdo.Integer, func(s *step) error {
				if s.int(1) < 0 || s.int(1) > s.int(0) {
					return fmt.Errorf("cannot trim %d of %d items", s.int(1), s.int(0))
				}
				return s.giveInt(s.int(0) - s.int(1))
			}, c.call("cardinality", args[0]), args[1])
			return c.call("slice", args[0], constantInt(sdo.Integer, 1), kept)
		}},
		{"array_dims", "a", func(c *compiler, args []*term) *term {
			length := c.cast(c.call("array_length", args[0], constantInt(sdo.Integer, 1)), sdo.Text)
			return c.rowwise(sdo.Text, concatenate, constantText("[1:"), length, constantText("]"))
		}},
		{"array_to_string", "at|t", arrayToString},
		{"string_to_array", "tt|t", stringToArray},
		{"any", "ata", quantified(1)},
		{"all", "ata", quantified(0)},
		{"@>", "aa", func(c *compiler, args []*term) *term { return c.holdsItems(args[0], args[1], true) }},
		{"<@", "aa", func(c *compiler, args []*term) *term { return c.holdsItems(args[1], args[0], true) }},
		{"&&", "aa", func(c *compiler, args []*term) *term {
			if slices.ContainsFunc(args, isArray) {
				return c.holdsItems(args[0], args[1], false)
			}
			return c.call("box &&", args...)
		}},
		{"@", "aa", func(c *compiler, args []*term) *term { return c.call("box @", args...) }},
	}
}

func isArray(t *term) bool { return t.class == ClassArray }

// array returns a term that must be an array. Quoted text is read as one of text.
func (c *compiler) array(t *term) *term {
	if c.adapts(t) {
		return c.convert(t, ArrayOf(Type{Type: sdo.Text}))
	}
	if !isArray(t) {
		fail(t.at, "expected an array, not %s", t.describe())
	}
	return t
}

func newArray(c *compiler, args []*term) *term {
	if len(args) == 0 {
		return c.packed(nil).as(ArrayOf(Type{Type: sdo.Text}))
	}
	item := c.unifyInSQL(args)
	if item.Class == ClassArray {
		fail(c.at, "arrays of more than one dimension are not supported")
	}
	return c.packed(args).as(ArrayOf(item))
}

// itemFor returns an array of one item, which adapts to another array.
func (c *compiler) itemFor(array, item *term) *term {
	if c.adapts(item) && isArray(array) {
		item = c.convert(item, array.fullType().Item())
	}
	return newArray(c, []*term{item})
}

// packed returns the values as the bytes of an array or record.
func (c *compiler) packed(values []*term) *term {
	return c.lenient(sdo.Binary, func(s *step) error {
		all := s.out.Bytes
		for k := 0; k < len(s.in) && s.fits(len(all)) == nil; k++ {
			all = AppendItem(all, s.in[k].Column, s.row(k))
		}
		return s.giveAppended(all, nil)
	}, values...)
}

// itemAt returns the item at a place from 1, or null.
func (c *compiler) itemAt(items, place *term, t Type) *term {
	return c.typedRowwise(t, func(s *step) error {
		rest := skipItems(s.text(0), max(s.int(1), 1)-1)
		if s.int(1) < 1 || len(rest) == 0 {
			return s.giveNull()
		}
		ReadItem(&s.out, rest)
		return nil
	}, items, place)
}

func (c *compiler) members(record *term) (all []*term) {
	for k, member := range record.fullType().Members() {
		all = append(all, c.itemAt(record, constantInt(sdo.Integer, int64(k+1)), member.Type))
	}
	return all
}

func field(c *compiler, args []*term) *term {
	record := args[0]
	if record.class != ClassRecord {
		fail(record.at, "%s has no members: only a record has", record.describe())
	}
	var names []string
	for _, member := range record.fullType().Members() {
		names = append(names, member.Name)
	}
	k, err := Lookup(args[1].text(), names)
	check(c.at, err)
	return c.members(record)[k]
}

// unlessNull is a value, or null where another is.
func (c *compiler) unlessNull(other, value *term) *term {
	return c.typedRowwise(value.fullType(), func(s *step) error {
		s.in[1].appendTo(&s.out, s.i)
		return nil
	}, other, value)
}

// mapItems returns the array of what build makes of each item, which is all that it may read.
func (c *compiler) mapItems(array *term, build func(item *term) *term) *term {
	return c.mapItemsWith(array, untypedNull(), func(item, _ *term) *term { return build(item) })
}

// mapItemsWith is mapItems for a function that also reads one value of the row.
func (c *compiler) mapItemsWith(array, other *term, build func(item, other *term) *term) *term {
	item, beside := array.fullType().Item(), other
	if other.value == nil {
		beside = c.columnTerm(1, other.fullType())
	}
	each := &Expr{root: build(c.columnTerm(0, item), beside)}
	return c.operation(sdo.Binary, func() kernel {
		v, items := each.NewEvaluator(), sdo.Batch{Columns: []sdo.Column{{Type: item.Type}, {Type: other.typ}}}
		return eachRow(false, func(s *step) error {
			if s.in[0].null(s.i) {
				return s.giveNull()
			}
			items.Reset()
			n := ReadItems(&items.Columns[0], s.text(0))
			for k := 0; k < n && beside.isColumn; k++ {
				s.in[1].appendTo(&items.Columns[1], s.i)
				if err := s.fits(madeBytes(&items.Columns[1])); err != nil {
					return err
				}
			}
			v.Context, v.MaxBytes = s.Context, max(s.room, 1)*int(truth(s.MaxBytes > 0))
			results, err := v.EvalRows(&items, n)
			if failure, ofRow := errors.AsType[*RowError](err); ofRow {
				return failure.Err
			} else if err != nil {
				s.stopped = err
				return err
			}
			all := s.out.Bytes
			for row := range n {
				all = AppendItem(all, results, row)
			}
			return s.giveAppended(all, nil)
		})
	}, array, other).as(ArrayOf(each.Type()))
}

// isTrueItem reports whether the value of a boolean item is true.
func isTrueItem(value []byte) bool { return value != nil && value[0] != 0 }

// quantified is "value operator ANY (array)" if 1 decides the result, and ALL if 0 does.
func quantified(decisive int64) builder {
	return func(c *compiler, args []*term) *term {
		value, array := args[0], args[2]
		operator, negated := strings.CutPrefix(args[1].text(), "not ")
		if c.adapts(array) {
			array = c.convert(array, ArrayOf(value.fullType()))
		}
		test := func(item, value *term) *term {
			t := c.condition(c.call(operator, value, item))
			if negated {
				return c.call("not", t)
			}
			return t
		}
		if array = c.array(array); array.known() && len(array.text()) > 0 && operator == "=" && decisive == 1 {
			return c.call("in", append([]*term{value}, constantItems(array)...)...)
		}
		return c.rowwise(sdo.Boolean, func(s *step) error {
			unknown := false
			for item := range itemsOf(s.text(0)) {
				if item != nil && truth(isTrueItem(item)) == decisive {
					return s.giveInt(decisive)
				}
				unknown = unknown || item == nil
			}
			if unknown {
				return s.giveNull()
			}
			return s.giveInt(1 - decisive)
		}, c.mapItemsWith(array, value, test))
	}
}

func constantItems(array *term) (all []*term) {
	item := array.fullType().Item()
	for rest := array.value.BytesAt(0); len(rest) > 0; {
		value := &sdo.Column{Type: item.Type}
		rest = ReadItem(value, rest)
		all = append(all, constant(value).as(item))
	}
	return all
}

// joinArrays takes a null array for an empty one, unless both are null.
func joinArrays(c *compiler, args []*term) *term {
	common := c.unifyInSQL(args)
	c.array(args[0])
	return c.lenient(sdo.Binary, func(s *step) error {
		if s.in[0].null(s.i) && s.in[1].null(s.i) {
			return s.giveNull()
		}
		return concatenate(s)
	}, args...).as(common)
}

// matchingItems returns an array that says which items are a value, or are null as it is.
func (c *compiler) matchingItems(array, value *term) *term {
	return c.mapItemsWith(c.array(array), value, func(item, value *term) *term { return c.call("is", item, value) })
}

func arrayPosition(c *compiler, args []*term) *term {
	return c.rowwise(sdo.Integer, func(s *step) error {
		place := int64(0)
		for item := range itemsOf(s.text(0)) {
			if place++; isTrueItem(item) {
				return s.giveInt(place)
			}
		}
		return s.giveNull()
	}, c.matchingItems(args[0], args[1]))
}

func arrayPositions(c *compiler, args []*term) *term {
	return c.typedRowwise(ArrayOf(int4Type), func(s *step) error {
		all, place := s.out.Bytes, sdo.Column{Type: sdo.Integer, Ints: []int64{0}}
		for item := range itemsOf(s.text(0)) {
			place.Ints[0]++
			if isTrueItem(item) {
				all = AppendItem(all, &place, 0)
			}
		}
		return s.giveAppended(all, nil)
	}, c.matchingItems(args[0], args[1]))
}

// arrayReplace takes out the items that are a value, and puts the third argument, if any, in their places.
func arrayReplace(c *compiler, args []*term) *term {
	arrays := []*term{c.array(args[0]), untypedNull()}
	if len(args) > 2 {
		arrays[1] = c.itemFor(arrays[0], args[2])
	}
	common := c.unifyInSQL(arrays)
	return c.lenient(sdo.Binary, func(s *step) error {
		if s.in[0].null(s.i) {
			return s.giveNull()
		}
		all, rest := s.out.Bytes, s.text(0)
		for matches := range itemsOf(s.text(2)) {
			var value []byte
			value, rest = cutItem(rest)
			if !isTrueItem(matches) {
				all = appendBytesItem(all, value)
			} else if s.fits(len(all)) == nil {
				all = append(all, s.text(1)...)
			}
		}
		return s.giveAppended(all, nil)
	}, arrays[0], arrays[1], c.matchingItems(arrays[0], args[1])).as(common)
}

// holdsItems reports whether an array has all the items of another, or else any. No array has null.
func (c *compiler) holdsItems(array, sought *term, all bool) *term {
	args := []*term{array, sought}
	if c.unifyInSQL(args).Type == sdo.JSON {
		return c.holdsJSON(args)
	}
	for k, t := range args {
		args[k] = c.mapItems(c.array(t), func(item *term) *term { return c.unlessNull(item, c.rowKey(item)) })
	}
	return c.stateful(sdo.Boolean, func() rowFunc {
		var held [][]byte
		return func(s *step) error {
			held = slices.AppendSeq(held[:0], itemsOf(s.text(0)))
			slices.SortFunc(held, bytes.Compare)
			for item := range itemsOf(s.text(1)) {
				if _, found := slices.BinarySearchFunc(held, item, bytes.Compare); (found && item != nil) != all {
					return s.giveBool(!all)
				}
			}
			return s.giveBool(all)
		}
	}, args...)
}

// arrayToString passes over nulls, unless it is given text for them.
func arrayToString(c *compiler, args []*term) *term {
	args[0] = c.mapItems(c.array(args[0]), c.printed)
	return c.lenient(sdo.Text, func(s *step) error {
		if s.in[0].null(s.i) || s.in[1].null(s.i) {
			return s.giveNull()
		}
		all, separator := s.out.Bytes, []byte(nil)
		for item := range itemsOf(s.text(0)) {
			if item == nil && s.has(2) && !s.in[2].null(s.i) {
				item = notNil(s.text(2))
			}
			if item != nil {
				all, separator = append(append(all, separator...), item...), s.text(1)
			}
			if err := s.fits(len(all)); err != nil {
				return err
			}
		}
		return s.giveAppended(all, nil)
	}, args...)
}

// stringToArray splits into characters at a null separator, and not at all at an empty one.
func stringToArray(c *compiler, args []*term) *term {
	return c.lenient(sdo.Binary, func(s *step) error {
		if s.in[0].null(s.i) {
			return s.giveNull()
		}
		all, parts := s.out.Bytes, bytes.SplitSeq(s.text(0), s.text(1))
		if len(s.text(0)) == 0 {
			return s.giveText(nil)
		} else if len(s.text(1)) == 0 && !s.in[1].null(s.i) {
			parts = slices.Values([][]byte{s.text(0)})
		}
		for part := range parts {
			if s.has(2) && !s.in[2].null(s.i) && bytes.Equal(part, s.text(2)) {
				part = nil
			}
			all = appendBytesItem(all, part)
		}
		return s.giveAppended(all, nil)
	}, args...).as(ArrayOf(Type{Type: sdo.Text}))
}

// printedItems joins items of text as an array in {} or a record in () is printed.
func (c *compiler) printedItems(items *term, brackets string) *term {
	inArray := brackets == "{}"
	return c.rowwise(sdo.Text, func(s *step) error {
		all, separator := append(s.out.Bytes, brackets[0]), ""
		for item := range itemsOf(s.text(0)) {
			all, separator = append(all, separator...), ","
			switch {
			case item == nil && inArray:
				all = append(all, "NULL"...)
			case item == nil:
			case len(item) == 0 || bytes.ContainsAny(item, brackets+",\"\\ \t\n\r\v\f") || inArray && strings.EqualFold(view(item), "null"):
				all = appendQuotedItem(all, item, inArray)
			default:
				all = append(all, item...)
			}
		}
		return s.giveAppended(append(all, brackets[1]), nil)
	}, items)
}

// appendQuotedItem escapes quotes and backslashes with a backslash in an array, and doubles them in a record.
func appendQuotedItem(dst, item []byte, inArray bool) []byte {
	dst = append(dst, '"')
	for _, b := range item {
		if b == '\\' || b == '"' && inArray {
			dst = append(dst, '\\')
		} else if b == '"' {
			dst = append(dst, b)
		}
		dst = append(dst, b)
	}
	return append(dst, '"')
}

// parseArray reads {a,"b c",NULL} as an array of text.
func parseArray(s *step) error {
	notArray := func() error {
		return fmt.Errorf(`%.40q is not an array of one dimension: write it like {1,2} or {"a b",c}`, s.text(0))
	}
	rest, opened := bytes.CutPrefix(bytes.TrimSpace(s.text(0)), []byte("{"))
	rest, closed := bytes.CutSuffix(rest, []byte("}"))
	if !opened || !closed {
		return notArray()
	}
	all, item := s.out.Bytes, []byte{}
	for more := len(bytes.TrimSpace(rest)) > 0; more; {
		rest, item = bytes.TrimSpace(rest), item[:0]
		inQuotes, literal, kept, at := false, false, 0, 0
		for ; at < len(rest) && (inQuotes || rest[at] != ','); at++ {
			switch b := rest[at]; {
			case b == '"':
				inQuotes, literal = !inQuotes, true
			case b == '\\' && at+1 < len(rest):
				at++
				item, literal = append(item, rest[at]), true
				kept = len(item)
			case !inQuotes && (b == '{' || b == '}'):
				return notArray()
			default:
				if item = append(item, b); inQuotes || b > ' ' {
					kept = len(item)
				}
			}
		}
		switch value := item[:kept]; {
		case inQuotes || !literal && kept == 0:
			return notArray()
		case !literal && strings.EqualFold(view(value), "null"):
			all = appendBytesItem(all, nil)
		default:
			all = appendBytesItem(all, value)
		}
		rest, more = bytes.CutPrefix(rest[at:], []byte(","))
	}
	return s.giveAppended(all, nil)
}
