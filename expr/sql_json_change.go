package expr

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"cartouche/sdo"
)

// The functions that give a changed copy of a jsonb value.

func (c *compiler) normalJSON(t *term) *term {
	return changingJSON(func(*step, *jsonValue) error { return nil })(c, []*term{t})
}

// changingJSON is a builder for a function that gives its first argument, changed, as jsonb.
func changingJSON(change func(*step, *jsonValue) error) builder {
	return func(c *compiler, args []*term) *term {
		return onJSON(sdo.JSON, func(s *step, v jsonValue) error {
			err := change(s, &v)
			return s.giveAppended(v.appendTo(s.out.Bytes), err)
		})(c, args).as(jsonbType)
	}
}

func (v *jsonValue) stripNulls() {
	v.parts = slices.DeleteFunc(v.parts, func(part jsonValue) bool { return v.kind == '{' && part.kind == 'n' })
	for i := range v.parts {
		v.parts[i].stripNulls()
	}
}

// withoutMembers takes a name, or an array of them, from an object or from the strings of an array.
func (c *compiler) withoutMembers(json, names *term) *term {
	if !isArray(names) && names.typ != sdo.Text {
		fail(names.at, "expected the name of a member, not %s", names.describe())
	} else if !isArray(names) {
		names = c.unlessNull(names, newArray(c, []*term{names}))
	}
	return changingJSON(func(s *step, v *jsonValue) error {
		if v.kind != '{' && v.kind != '[' {
			return fmt.Errorf("%.40s has no members", s.text(0))
		}
		unwanted := map[string]bool{}
		for name := range itemsOf(s.text(1)) {
			unwanted[string(name)] = unwanted[string(name)] || name != nil
		}
		v.parts = slices.DeleteFunc(v.parts, func(part jsonValue) bool {
			return v.kind == '{' && unwanted[part.name] || v.kind == '[' && part.kind == '"' && unwanted[part.text]
		})
		return nil
	})(c, []*term{json, c.texts(names)})
}

// joinedJSON merges two objects. Any other two values make one array.
func (c *compiler) joinedJSON(args []*term) *term {
	args[1] = c.jsonArgument(args[1])
	return changingJSON(func(s *step, v *jsonValue) error {
		o, err := s.json(1)
		if v.kind != '{' || o.kind != '{' {
			*v, o = v.inArray(), o.inArray()
		}
		v.parts = append(v.parts, o.parts...)
		v.sortMembers()
		return err
	})(c, args)
}

// texts converts a term to an array of text.
func (c *compiler) texts(t *term) *term { return c.convert(t, ArrayOf(Type{Type: sdo.Text})) }

// atPath calls change with the object or array in which a path ends, and the last step's name and
// its place there. The place of a missing part is below 0 or past the end.
func (v *jsonValue) atPath(path []byte, change func(parent *jsonValue, name string, place int)) error {
	if v.kind != '{' && v.kind != '[' {
		return errors.New("a path cannot start at a JSON value that is no object or array")
	}
	for len(path) > 0 && (v.kind == '{' || v.kind == '[') {
		var name []byte
		name, path = cutItem(path)
		place, err := v.placeOf(name)
		switch {
		case err != nil:
			return err
		case len(path) == 0:
			change(v, string(name), place)
		case place < 0 || place >= len(v.parts):
			return nil
		default:
			v = &v.parts[place]
		}
	}
	return nil
}

// placeOf finds one step of a path. In an array, a negative number counts from the end.
func (v *jsonValue) placeOf(name []byte) (int, error) {
	if name == nil {
		return 0, errors.New("a path cannot have a null in it")
	}
	if v.kind == '{' {
		return slices.IndexFunc(v.parts, func(part jsonValue) bool { return part.name == view(name) }), nil
	}
	place, err := strconv.ParseInt(view(name), 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%.40q is no place in an array", name)
	}
	return int(place) + len(v.parts)*int(truth(place < 0)), nil
}

// setMember is JSONB_SET. It adds what is missing only at the path's last step.
func setMember(c *compiler, args []*term) *term {
	args[1], args[2] = c.texts(args[1]), c.jsonArgument(args[2])
	return changingJSON(func(s *step, v *jsonValue) error {
		value, err := s.json(2)
		if err != nil {
			return err
		}
		return v.atPath(s.text(1), func(parent *jsonValue, name string, place int) {
			value.name = name
			if place >= 0 && place < len(parent.parts) {
				parent.parts[place] = value
			} else if s.intOr(3, 1) != 0 {
				parent.parts = slices.Insert(parent.parts, min(max(place, 0), len(parent.parts)), value)
				parent.sortMembers()
			}
		})
	})(c, args)
}

func removeMember(c *compiler, args []*term) *term {
	return changingJSON(func(s *step, v *jsonValue) error {
		return v.atPath(s.text(1), func(parent *jsonValue, _ string, place int) {
			if place >= 0 && place < len(parent.parts) {
				parent.parts = slices.Delete(parent.parts, place, place+1)
			}
		})
	})(c, []*term{args[0], c.texts(args[1])})
}
