package jsonfeature

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/format/internal/sheet"
	"cartouche/sdo"
)

// columnKey tells properties apart. repeat counts the earlier ones of the same
// name in a feature, and is -1 for the feature's own id.
type columnKey struct {
	name   string
	repeat int
}

var idKey = columnKey{"id", -1}

// columns finds the column of a property.
type columns struct {
	keys   []columnKey
	places map[columnKey]int
}

// find returns the place of the first column of this name that the record has
// not used, or -1 and the key that it would have. used holds the last record of
// each column. Properties mostly come in one order, so guess is tried first.
func (c *columns) find(name []byte, guess int, used []int64, record int64) (int, int) {
	if guess < len(c.keys) && c.keys[guess].repeat == 0 && c.keys[guess].name == string(name) && used[guess] != record {
		return guess, 0
	}
	for repeat := 0; ; repeat++ {
		if i, ok := c.places[columnKey{string(name), repeat}]; !ok {
			return -1, repeat
		} else if used[i] != record {
			return i, repeat
		}
	}
}

// valueKinds is a set of JSON's kinds of value.
type valueKinds uint8

const (
	stringValue valueKinds = 1 << iota
	numberValue
	booleanValue
	nestedValue
)

type evidence struct {
	kinds    valueKinds
	readings cell.Readings
	// long says that a real would round one of the numbers.
	long bool
}

// survey is what some records say about the schema.
type survey struct {
	columns
	evidence []evidence
	used     []int64
	records  int64
	lastLine int64
	ownIDs   bool // some id is not just a copy of a property
	crs      []byte
	foreign  string
	spatial  bool // some record has a geometry
	dialect  *Dialect
}

func (s *survey) column(key columnKey) int {
	i, ok := s.places[key]
	if !ok {
		if s.places == nil {
			s.places = map[columnKey]int{}
		}
		i, s.places[key] = len(s.keys), len(s.keys)
		s.keys = append(s.keys, key)
		s.evidence = append(s.evidence, evidence{readings: cell.Any})
		s.used = append(s.used, 0)
	}
	return i
}

func (s *survey) add(p *Record) error {
	i := -1
	if !p.ID.IsNull() {
		i = s.column(idKey)
		s.evidence[i].add(&p.ID)
		s.ownIDs = s.ownIDs || !slices.ContainsFunc(p.Properties, func(q Property) bool {
			return (string(q.Name) == sdo.GIDField || string(q.Name) == "id") && bytes.Equal(q.Text, p.ID.Text)
		})
	}
	for n := range p.Properties {
		q := &p.Properties[n]
		var repeat int
		i, repeat = s.find(q.Name, i+1, s.used, s.records)
		if i < 0 {
			i = s.column(columnKey{string(q.Name), repeat})
		}
		s.used[i] = s.records
		s.evidence[i].add(q)
	}
	s.spatial = s.spatial || !p.Geometry.IsNull()
	if s.foreign == "" {
		s.foreign = string(p.Foreign)
	}
	return cmp.Or(s.declare(p.CRS), s.checkWidth())
}

func (s *survey) checkWidth() error {
	if len(s.keys) > format.MaxFields {
		return fmt.Errorf("the features have more than the limit of %d different properties", format.MaxFields)
	}
	return nil
}

func (e *evidence) add(p *Property) {
	switch {
	case p.IsNull():
	case p.Raw[0] == '"':
		e.kinds |= stringValue
		if e.readings.Has(cell.ISO) {
			e.readings &= cell.ClassifyDate(p.Text, false)
		}
	case p.Raw[0]|0x20 == '{':
		e.kinds |= nestedValue
	case string(p.Raw) == "true" || string(p.Raw) == "false":
		e.kinds |= booleanValue
	default:
		e.long = e.long || cell.Style{}.Rounds(p.Raw)
		if r := cell.Classify(p.Raw, false); r.Has(cell.Point) || isNumber(p.Raw) { // else the record is rejected
			e.kinds, e.readings = e.kinds|numberValue, e.readings&r
		}
	}
}

func isNumber(raw []byte) bool { return (raw[0] == '-' || raw[0]-'0' <= 9) && json.Valid(raw) }

// declare notes a member that names a coordinate system. A layer has only one.
func (s *survey) declare(crs []byte) error {
	if s.crs == nil {
		s.crs = bytes.Clone(crs)
	} else if name := s.dialect.CRS; crs != nil && !bytes.Equal(crs, s.crs) && name(crs) != name(s.crs) {
		return fmt.Errorf("the file mixes the coordinate systems %q and %q: split it, and load each part",
			name(s.crs), name(crs))
	}
	return nil
}

func (s *survey) merge(later *survey) error {
	for i, key := range later.keys {
		at := s.column(key)
		s.evidence[at].long = s.evidence[at].long || later.evidence[i].long
		s.evidence[at].kinds |= later.evidence[i].kinds
		s.evidence[at].readings &= later.evidence[i].readings
	}
	s.records, s.spatial = s.records+later.records, s.spatial || later.spatial
	s.lastLine = max(s.lastLine, later.lastLine)
	s.ownIDs = s.ownIDs || later.ownIDs
	s.foreign = cmp.Or(s.foreign, later.foreign)
	return cmp.Or(s.declare(later.crs), s.checkWidth())
}

// settle returns the attributes, and the columns in their order.
func (s *survey) settle(declared []sdo.Field, options format.ReadOptions) ([]sdo.Field, columns, error) {
	var ordered survey
	if s.ownIDs {
		ordered.column(idKey)
	}
	taken, hints := map[string]bool{}, map[columnKey]sdo.Type{}
	for _, f := range declared {
		key := columnKey{name: f.Name}
		s.column(key)
		ordered.column(key)
		hints[key] = f.Type
	}
	if err := s.checkWidth(); err != nil {
		return nil, columns{}, err
	}
	for _, key := range s.keys {
		if key != idKey {
			ordered.column(key)
			taken[key.name] = true
		}
	}
	names := make([]string, len(ordered.keys))
	for i, key := range ordered.keys {
		names[i] = key.name
		if key.repeat != 0 || key.name == "" {
			names[i] = sdo.UniqueName(cmp.Or(key.name, "field"), func(s string) bool { return taken[s] })
			taken[names[i]] = true
		}
		if key == idKey && names[i] != key.name {
			options.Notifyf("a property is named id, so the features' own ids are read as %q", names[i])
		} else if names[i] != key.name {
			options.Notifyf("a property with the empty or repeated name %q is read as %q", key.name, names[i])
		}
	}
	given, err := sheet.GivenTypes(names, options.Types)
	var fields []sdo.Field
	for i, key := range ordered.keys {
		fieldType, isGiven := given[i]
		e := s.evidence[s.places[key]]
		if hint, isDeclared := hints[key]; !isGiven && isDeclared && e.suits(hint) {
			fieldType = hint
		} else if !isGiven {
			if fieldType = e.fieldType(); fieldType == sdo.Text && e.kinds&^stringValue != 0 {
				options.Notifyf("property %q is read as text, since no other type holds all its values exactly", names[i])
			}
		}
		fields = append(fields, sdo.Field{Name: names[i], Type: fieldType})
	}
	if s.foreign != "" {
		options.Notifyf("members beside a feature's id, properties and geometry, such as %.40q, are not read", s.foreign)
	}
	return fields, ordered.columns, err
}

// suits reports whether a type that the file declares holds all the values.
func (e evidence) suits(declared sdo.Type) bool {
	switch found := e.fieldType(); {
	case e.kinds == 0 || found == declared:
		return true
	case declared == sdo.Text:
		return e.kinds&nestedValue == 0
	case declared == sdo.Real:
		return e.kinds == numberValue && e.readings.Has(cell.RealPoint)
	default:
		return declared.IsTime() && e.kinds == numberValue
	}
}

func (e evidence) fieldType() sdo.Type {
	switch {
	case e.kinds&nestedValue != 0:
		return sdo.JSON
	case e.kinds == booleanValue:
		return sdo.Boolean
	case e.kinds == numberValue && e.readings.Has(cell.IntegerPoint):
		return sdo.Integer
	case e.kinds == numberValue && e.readings.Has(cell.RealPoint) && e.long:
		return sdo.Decimal
	case e.kinds == numberValue && e.readings.Has(cell.RealPoint):
		return sdo.Real
	case e.kinds == stringValue && e.readings.Has(cell.ISO):
		return e.readings.TimeType()
	}
	return sdo.Text
}
