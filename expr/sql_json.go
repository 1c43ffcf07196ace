package expr

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"cartouche/sdo"
)

func init() { inSQL.register(jsonFunctions) }

func jsonFunctions() []function {
	functions := []function{
		{"->", "aa", func(c *compiler, args []*term) *term { return c.sqlMember(args[0], args[1], false) }},
		{"->>", "aa", func(c *compiler, args []*term) *term { return c.memberText(c.sqlMember(args[0], args[1], false)) }},
		{"#>", "aa", func(c *compiler, args []*term) *term { return c.alongPath(args[0], c.path(args[1])) }},
		{"#>>", "aa", func(c *compiler, args []*term) *term { return c.memberText(c.alongPath(args[0], c.path(args[1]))) }},
		{"json_extract_path,jsonb_extract_path", "at*", func(c *compiler, args []*term) *term { return c.alongPath(args[0], args[1:]) }},
		{"json_extract_path_text,jsonb_extract_path_text", "at*", func(c *compiler, args []*term) *term {
			return c.memberText(c.alongPath(args[0], args[1:]))
		}},
		{"json_typeof,jsonb_typeof", "a", onJSON(sdo.Text, func(s *step, v jsonValue) error {
			kinds := map[jsontext.Kind]string{'{': "object", '[': "array", '"': "string", '0': "number", 'n': "null"}
			return s.giveText([]byte(cmp.Or(kinds[v.kind], "boolean")))
		})},
		{"json_array_length,jsonb_array_length", "a", onJSON(sdo.Integer, func(s *step, v jsonValue) error {
			if v.kind != '[' {
				return fmt.Errorf("%.40s is not an array", s.text(0))
			}
			return s.giveInt(int64(len(v.parts)))
		})},
		{"?,jsonb_exists", "at", onJSON(sdo.Boolean, func(s *step, v jsonValue) error { return s.giveBool(v.has(view(s.text(1)))) })},
		{"?|,jsonb_exists_any", "aa", hasNames(true)},
		{"?&,jsonb_exists_all", "aa", hasNames(false)},
		{"jsonb_set", "aaa|b", setMember},
		{"#-", "aa", removeMember},
		{"jsonb_pretty", "a", onJSON(sdo.Text, func(s *step, v jsonValue) error {
			return s.giveAppended(s.appendPretty(s.out.Bytes, v, 0), nil)
		})},
		{"jsonb_strip_nulls", "a", changingJSON(func(_ *step, v *jsonValue) error {
			v.stripNulls()
			return nil
		})},
		{"row_to_json,array_to_json", "a", func(c *compiler, args []*term) *term { return c.toJSON(args[0]) }},
	}
	for _, f := range []function{
		{"to_%s", "a", func(c *compiler, args []*term) *term { return c.toJSON(args[0]) }},
		{"%s_build_object", "|a*", buildObject},
		{"%s_build_array", "|a*", func(c *compiler, args []*term) *term { return c.bracketedJSON("[]", ", ", "", args) }},
	} {
		functions = append(functions, function{fmt.Sprintf(f.names, "json"), f.params, f.build},
			function{fmt.Sprintf(f.names, "jsonb"), f.params, func(c *compiler, args []*term) *term { return c.normalJSON(f.build(c, args)) }})
	}
	return functions
}

// jsonArgument returns a term that must be JSON, or text that holds it.
func (c *compiler) jsonArgument(t *term) *term {
	if t.typ != sdo.JSON && t.typ != sdo.Text {
		fail(t.at, "expected JSON, not %s", t.describe())
	}
	return c.cast(t, sdo.JSON)
}

func (c *compiler) sqlMember(parent, key *term, anyPlace bool) *term {
	parent = c.jsonArgument(parent)
	return c.member(parent, key, memberRule{placeByDigits: anyPlace}).as(parent.fullType())
}

func (c *compiler) path(t *term) []*term {
	if t = c.array(t); !t.known() {
		fail(t.at, "a path is written out, like '{a,0,b}'")
	}
	return constantItems(t)
}

func (c *compiler) alongPath(t *term, path []*term) *term {
	checkNesting(c.at, len(path))
	t = c.jsonArgument(t)
	for _, key := range path {
		t = c.sqlMember(t, key, true)
	}
	return t
}

// AsJSON returns the expression as PostgreSQL's to_json gives it.
func (e *Expr) AsJSON() (*Expr, error) {
	return e.derive(func(c *compiler, t *term) *term {
		c.Dialect = PostgreSQL
		return c.toJSON(t)
	})
}

func (c *compiler) toJSON(t *term) *term {
	json := Type{Type: sdo.JSON}
	switch {
	case t.untyped || t.typ == sdo.JSON:
		return c.convert(t, json)
	case t.class == ClassArray:
		items := c.call("array_to_string", c.mapItems(t, c.toJSON), constantText(","), constantText("null"))
		return c.rowwise(sdo.JSON, concatenate, constantText("["), items, constantText("]"))
	case t.class == ClassRecord:
		var pairs []*term
		for k, value := range c.members(t) {
			pairs = append(pairs, constantText(t.fullType().Members()[k].Name), value)
		}
		return c.unlessNull(t, c.bracketedJSON("{}", ",", ":", pairs))
	case isGeometry(t) && t.class != ClassBox:
		return c.geometryAsJSON(t)
	case t.typ == sdo.Boolean:
		return c.cast(t, sdo.Text).as(json)
	case t.typ.IsTime():
		return c.rowwise(sdo.JSON, func(s *step) error {
			return s.giveAppended(append(appendTime(append(s.out.Bytes, '"'), t.typ, s.int(0), 'T'), '"'), nil)
		}, t)
	}
	isNumber := t.fullType().numberRank() > 0
	return c.rowwise(sdo.JSON, func(s *step) error {
		if isNumber && sdo.IsFiniteDecimal(s.text(0)) {
			return s.giveText(s.text(0))
		}
		all, _ := jsontext.AppendQuote(s.out.Bytes, s.text(0)) // what is not UTF-8 is replaced
		return s.giveAppended(all, nil)
	}, c.printed(t))
}

func buildObject(c *compiler, args []*term) *term {
	if len(args)%2 == 1 {
		fail(c.at, "%s takes names and values by turns", c.callee)
	}
	for k := 0; k < len(args); k += 2 {
		args[k] = c.cast(args[k], sdo.Text)
	}
	return c.bracketedJSON("{}", ", ", " : ", args)
}

// bracketedJSON makes an array of values or, given a colon, an object of names and values.
func (c *compiler) bracketedJSON(brackets, comma, colon string, args []*term) *term {
	for k, t := range args {
		args[k] = c.toJSON(t)
	}
	return c.lenient(sdo.JSON, func(s *step) error {
		all, separator := append(s.out.Bytes, brackets[0]), ""
		for k := 0; k < len(s.in) && s.fits(len(all)) == nil; k++ {
			isName := colon != "" && k%2 == 0
			all, separator = append(append(all, separator...), s.text(k)...), comma
			switch null := s.in[k].null(s.i); {
			case isName && null:
				return errors.New("the name of a member cannot be null")
			case isName:
				separator = colon
			case null:
				all = append(all, "null"...)
			}
		}
		return s.giveAppended(append(all, brackets[1]), nil)
	}, args...)
}

// jsonValue is a JSON value as jsonb has it: with the last member of each name, and short names first.
type jsonValue struct {
	kind jsontext.Kind
	// name is that of a member. text is a string without its quotes, or another scalar.
	name, text string
	parts      []jsonValue
}

// jsonValueSize is about the most memory that a byte of JSON takes as a jsonValue.
const jsonValueSize = 64

func (s *step) json(k int) (jsonValue, error) {
	if s.MaxBytes > 0 && s.fits(jsonValueSize*len(s.text(k))) != nil {
		return jsonValue{}, ErrTooLarge
	}
	v, err := readJSON(jsontext.NewDecoder(bytes.NewReader(s.text(k)), jsontext.AllowDuplicateNames(true)))
	if err != nil {
		return v, fmt.Errorf("%.40q is not JSON", s.text(k))
	}
	return v, nil
}

func readJSON(d *jsontext.Decoder) (v jsonValue, err error) {
	token, err := d.ReadToken()
	if err != nil {
		return v, err
	}
	v.kind, v.text = token.Kind(), token.String()
	if v.kind == '0' {
		digits, ok := sdo.AppendDecimal(nil, []byte(v.text))
		if v.text = string(digits); !ok || len(digits) > 2000 {
			return v, strconv.ErrRange
		}
	}
	if v.kind != '{' && v.kind != '[' {
		return v, nil
	}
	for d.PeekKind() != '}' && d.PeekKind() != ']' {
		var name, part jsonValue
		if v.kind == '{' {
			if name, err = readJSON(d); err != nil {
				return v, err
			}
		}
		if part, err = readJSON(d); err != nil {
			return v, err
		}
		part.name = name.text
		v.parts = append(v.parts, part)
	}
	v.sortMembers()
	_, err = d.ReadToken()
	return v, err
}

func compareNames(a, b jsonValue) int {
	return cmp.Or(len(a.name)-len(b.name), cmp.Compare(a.name, b.name))
}

func (v *jsonValue) sortMembers() {
	if v.kind == '{' {
		slices.Reverse(v.parts)
		slices.SortStableFunc(v.parts, compareNames)
		v.parts = slices.CompactFunc(v.parts, func(a, b jsonValue) bool { return a.name == b.name })
	}
}

func (v jsonValue) member(name string) *jsonValue {
	if i, found := slices.BinarySearchFunc(v.parts, jsonValue{name: name}, compareNames); found && v.kind == '{' {
		return &v.parts[i]
	}
	return nil
}

func (v jsonValue) appendTo(dst []byte) []byte {
	if v.kind == '"' {
		dst, _ = jsontext.AppendQuote(dst, v.text)
		return dst
	}
	dst = append(dst, v.text...)
	for i, part := range v.parts {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		if v.kind == '{' {
			dst, _ = jsontext.AppendQuote(dst, part.name)
			dst = append(dst, ": "...)
		}
		dst = part.appendTo(dst)
	}
	if v.kind == '{' || v.kind == '[' {
		dst = append(dst, byte(v.kind)+2) // its closing bracket
	}
	return dst
}

// holds is jsonb's containment.
func (v jsonValue) holds(o jsonValue) bool {
	if v.kind != o.kind {
		return false
	}
	for _, sought := range o.parts {
		if member := v.member(sought.name); v.kind == '{' && (member == nil || !member.holds(sought)) ||
			v.kind == '[' && !slices.ContainsFunc(v.parts, func(item jsonValue) bool { return item.holds(sought) }) {
			return false
		}
	}
	return v.text == o.text || v.kind == '0' && sdo.CompareDecimals([]byte(v.text), []byte(o.text)) == 0
}

// inArray returns an array as it is, and any other value within one.
func (v jsonValue) inArray() jsonValue {
	if v.kind == '[' {
		return v
	}
	return jsonValue{kind: '[', text: "[", parts: []jsonValue{v}}
}

func onJSON(result sdo.Type, compute func(*step, jsonValue) error) builder {
	return func(c *compiler, args []*term) *term {
		args[0] = c.jsonArgument(args[0])
		return c.rowwise(result, func(s *step) error {
			v, err := s.json(0)
			if err != nil {
				return err
			}
			return compute(s, v)
		}, args...)
	}
}

func (c *compiler) holdsJSON(args []*term) *term {
	return onJSON(sdo.Boolean, func(s *step, v jsonValue) error {
		o, err := s.json(1)
		if err = cmp.Or(err, s.affords(len(s.text(0)), len(s.text(1)))); err != nil {
			return err
		}
		if v.kind == '[' && o.kind != '{' {
			o = o.inArray()
		}
		return s.giveBool(v.holds(o))
	})(c, args)
}

// has reports whether a value is some text, has it as an item, or has a member of that name.
func (v jsonValue) has(sought string) bool {
	isSought := func(v jsonValue) bool { return v.kind == '"' && v.text == sought }
	return v.member(sought) != nil || isSought(v) || v.kind == '[' && slices.ContainsFunc(v.parts, isSought)
}

// hasNames tests for any of an array of names if true decides the result, and for all if false does.
func hasNames(decisive bool) builder {
	return func(c *compiler, args []*term) *term {
		return onJSON(sdo.Boolean, func(s *step, v jsonValue) error {
			for name := range itemsOf(s.text(1)) {
				if name != nil && v.has(view(name)) == decisive {
					return s.giveBool(decisive)
				}
			}
			return s.giveBool(!decisive)
		})(c, []*term{args[0], c.texts(args[1])})
	}
}

// appendPretty gives each member and item a line.
func (s *step) appendPretty(dst []byte, v jsonValue, depth int) []byte {
	if v.kind != '{' && v.kind != '[' {
		return v.appendTo(dst)
	}
	const indent = "    "
	dst = append(dst, v.text...)
	for i := 0; i < len(v.parts) && s.fits(len(dst)) == nil; i++ {
		dst = append(append(dst, ",\n"[truth(i == 0):]...), strings.Repeat(indent, depth+1)...)
		if v.kind == '{' {
			dst, _ = jsontext.AppendQuote(dst, v.parts[i].name)
			dst = append(dst, ": "...)
		}
		dst = s.appendPretty(dst, v.parts[i], depth+1)
	}
	return append(append(append(dst, '\n'), strings.Repeat(indent, depth)...), byte(v.kind)+2)
}
