package expr

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// The members of JSON values, which is what nested columns are read as. -> and ->>
// are PostgreSQL's. A dotted name is ->> along a path, except that it takes any letter
// case and orders numbers by value.

func memberFunctions() []function {
	return []function{
		{"->", "aa", func(c *compiler, args []*term) *term { return c.member(args[0], args[1], memberRule{}) }},
		{"->>", "aa", func(c *compiler, args []*term) *term { return c.memberText(c.member(args[0], args[1], memberRule{})) }},
	}
}

// dotted returns the member that a name such as left.names.primary stands for, or nil.
func (c *compiler) dotted(name string) *term {
	for end := len(name); ; {
		if end = strings.LastIndexByte(name[:end], '.'); end < 0 {
			return nil
		}
		t, err := c.resolve(name[:end])
		if err != nil || t.typ != sdo.JSON {
			continue
		}
		checkNesting(c.at, strings.Count(name[end:], "."))
		for key := range strings.SplitSeq(name[end+1:], ".") {
			t = c.member(t, constantText(key), memberRule{anyCase: true, placeByDigits: true})
		}
		text := c.memberText(t)
		text.name, text.json = name, t
		return text
	}
}

// memberRule says whether a name may be in another letter case, or be the digits of a place.
type memberRule struct{ anyCase, placeByDigits bool }

// member returns, as JSON, an object's member by its name or an array's by its place.
func (c *compiler) member(parent, key *term, rule memberRule) *term {
	if parent.typ != sdo.JSON && parent.typ != sdo.Text {
		fail(parent.at, "%s has no members: only JSON has", parent.describe())
	} else if key.typ != sdo.Text && key.typ != sdo.Integer {
		fail(key.at, "a member is named by text or an integer, not by %s", key.describe())
	}
	return c.stateful(sdo.JSON, func() rowFunc {
		var f memberFinder
		return func(s *step) (err error) {
			var value []byte
			switch kind := f.open(s.text(0)); {
			case kind == '{' && key.typ == sdo.Text:
				value, err = f.named(s.text(1), rule.anyCase)
			case kind == '[' && key.typ == sdo.Integer:
				value, err = f.numbered(s.int(1))
			case kind == '[' && rule.placeByDigits:
				if place, notDigits := strconv.ParseInt(view(s.text(1)), 10, 64); notDigits == nil {
					value, err = f.numbered(place)
				}
			}
			if err != nil {
				return fmt.Errorf("%.40q is not JSON", s.text(0))
			} else if value == nil {
				return s.giveNull()
			}
			return s.giveText(value)
		}
	}, c.cast(parent, sdo.JSON), key)
}

// memberText gives a string without its quotes, and null for JSON's.
func (c *compiler) memberText(value *term) *term {
	t := c.rowwise(sdo.Text, func(s *step) error {
		switch json := s.text(0); json[0] {
		case 'n':
			return s.giveNull()
		case '"':
			text, _ := jsontext.AppendUnquote(s.out.Bytes, json) // a lone surrogate is replaced
			return s.giveAppended(text, nil)
		default:
			return s.giveText(json)
		}
	}, value)
	t.isMember = !c.postgres()
	return t
}

// memberNumber gives a dotted name's value if that is a number, and else null.
func (c *compiler) memberNumber(t *term) *term {
	return c.rowwise(sdo.Decimal, func(s *step) error {
		if !s.out.AppendDecimal(s.text(0)) {
			return s.giveNull()
		}
		return nil
	}, t.json)
}

// memberKey gives bytes that put a dotted name's numbers in order, before all its other values.
func (c *compiler) memberKey(t *term) *term {
	return c.lenient(sdo.Binary, func(s *step) error {
		switch {
		case s.in[1].null(s.i):
			return s.giveNull()
		case s.in[0].null(s.i):
			return s.giveAppended(append(append(s.out.Bytes, 0xff), s.text(1)...), nil)
		}
		return s.giveAppended(rowkey.Append(s.out.Bytes, []rowkey.Part{{Column: s.in[0].Column}}, s.row(0)), nil)
	}, c.memberNumber(t), t)
}

// Ordered returns an error if the least and greatest values cannot be told by their type.
func (e *Expr) Ordered() error { return e.root.ordered() }

func (t *term) ordered() error {
	if t.json == nil {
		return nil
	}
	return fmt.Errorf("%s may hold numbers or text: say which, as in %[1]s::real or %[1]s::text", t.name)
}

// memberFinder walks one JSON value after another in the same memory.
type memberFinder struct {
	decoder jsontext.Decoder
	json    []byte
	input   bytes.Reader
	name    []byte
	items   [][]byte
}

// open enters a value, and returns its kind.
func (f *memberFinder) open(json []byte) jsontext.Kind {
	f.json = json
	f.input.Reset(json)
	f.decoder.Reset(&f.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	token, _ := f.decoder.ReadToken() // a fault is no kind, and so has no members
	return token.Kind()
}

// next returns the next name or value, as a part of f.json.
func (f *memberFinder) next() ([]byte, error) {
	value, err := f.decoder.ReadValue()
	end := int(f.decoder.InputOffset())
	return f.json[end-len(value) : end], err
}

// named returns the last member that has a name, as PostgreSQL does, or nil.
func (f *memberFinder) named(name []byte, anyCase bool) (found []byte, _ error) {
	isExact := false
	for f.decoder.PeekKind() != '}' {
		quoted, err := f.next()
		if err != nil {
			return nil, err
		}
		value, err := f.next()
		if err != nil {
			return nil, err
		}
		f.name, _ = jsontext.AppendUnquote(f.name[:0], quoted) // a lone surrogate is replaced
		if bytes.Equal(f.name, name) {
			found, isExact = value, true
		} else if anyCase && !isExact && bytes.EqualFold(f.name, name) {
			found = value
		}
	}
	return found, nil
}

// numbered returns the item at a place, from 0 or back from -1, or nil.
func (f *memberFinder) numbered(place int64) ([]byte, error) {
	for f.items = f.items[:0]; f.decoder.PeekKind() != ']'; {
		item, err := f.next()
		if err != nil || int64(len(f.items)) == place {
			return item, err
		}
		f.items = append(f.items, item)
	}
	if place < 0 && place >= -int64(len(f.items)) {
		return f.items[int64(len(f.items))+place], nil
	}
	return nil, nil
}
