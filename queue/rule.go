package queue

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode"

	"cartouche/expr"
	"cartouche/format"
	"cartouche/format/geojson"
	"cartouche/sdo"

	"github.com/go-json-experiment/json/jsontext"
)

// program is a condition or a list of fields. Expressions have fixed types and JSON
// has none, so it is compiled once for each mix of types that its names turn out to have.
type program struct {
	programKey
	scope    expr.Scope
	names    []string
	variants cache[string, *variant]
}

type programKey struct {
	text, crs string
	list      bool
}

// variant is a program for one mix of types. A name with noType is null in it.
type variant struct {
	types  []sdo.Type
	fields []expr.Field
}

// compile returns nil for no text.
func (qs *Queues) compile(d *definition, text string, list bool) (*program, error) {
	switch {
	case text == "":
		return nil, nil
	case len(text) > MaxRule:
		return nil, fault(ErrTooLarge, "a rule or a transformation has at most %d bytes", MaxRule)
	case list && d.Payload == Raw:
		return nil, fault(ErrInvalid, "raw payloads have no fields to transform")
	}
	key := programKey{text, d.CRS, list}
	if p, found := qs.programs.get(key); found {
		return p, nil
	}
	system, err := d.crs()
	if err != nil {
		return nil, err
	}
	p := &program{programKey: key, scope: expr.Scope{CRS: system}}
	if _, err := p.build(nil); err != nil {
		return nil, fault(ErrInvalid, "%w", err)
	}
	// The present time is fixed when an expression is compiled.
	if lower := strings.ToLower(text); !slices.ContainsFunc([]string{"now", "sysdate", "systimestamp", "current_"}, func(word string) bool { return strings.Contains(lower, word) }) {
		qs.programs.put(key, p)
	}
	return p, nil
}

var errNoName = errors.New("that is no name of a field: put an odd one in double quotes")

// isName tells a name from the other texts that the compiler tries as one.
func (p *program) isName(name string) bool {
	if name != "" && strings.Contains(p.text, `"`+strings.ReplaceAll(name, `"`, `""`)+`"`) {
		return true
	}
	switch strings.ToLower(name) {
	case "", "true", "false", "null", "sysdate", "systimestamp", "current_date", "current_timestamp":
		return false
	}
	if _, last, dotted := strings.Cut(name, "."); dotted && strings.Contains(p.text, `."`+last+`"`) {
		return true
	}
	return !unicode.IsDigit(rune(name[0])) && name[0] != '.' && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune("_.$:", r)
	})
}

// build compiles for a type of each name. With no types it finds the names, and takes all as null.
func (p *program) build(types []sdo.Type) ([]expr.Field, error) {
	scope, expanded := p.scope, false
	scope.Expand = func(prefix string) ([]string, error) {
		if expanded = true; prefix != "" {
			return nil, errors.New("only a bare * can stand for fields")
		}
		return []string{"*"}, nil
	}
	scope.Resolve = func(name string) (int, sdo.Type, error) {
		if name == "*" && expanded {
			return -1, 0, nil
		}
		if !p.isName(name) {
			return 0, 0, errNoName
		}
		i := slices.Index(p.names, name)
		if i < 0 && types == nil {
			p.names = append(p.names, name)
		}
		if i < 0 || types == nil || types[i] == noType {
			return -1, 0, nil
		}
		return i, types[i], nil
	}
	if p.list {
		return expr.CompileFields(p.text, scope)
	}
	condition, err := expr.CompileCondition(p.text, scope)
	return []expr.Field{{Expr: condition}}, err
}

// variant compiles for the types that a message has. Text serves as a time or a shape where
// one is needed, and a value of any other type that does not suit counts as null.
func (p *program) variant(mix string) (*variant, error) {
	if v, found := p.variants.get(mix); found {
		return v, nil
	}
	v := &variant{types: make([]sdo.Type, len(mix))}
	for i := range v.types {
		v.types[i] = sdo.Type(mix[i])
	}
	var err error
	if v.fields, err = p.build(v.types); err != nil {
		v.types = slices.Repeat([]sdo.Type{noType}, len(mix))
		// Text goes last, so that it can take the type of what it is compared with.
		for _, text := range []bool{false, true} {
			for i := range v.types {
				choices := []sdo.Type{sdo.Type(mix[i]), noType}
				if (choices[0] == sdo.Text) != text {
					continue
				} else if text {
					choices = []sdo.Type{sdo.Text, sdo.Instant, sdo.Timestamp, sdo.Date, sdo.Shape, noType}
				}
				for _, v.types[i] = range choices {
					if v.fields, err = p.build(v.types); err == nil {
						break
					}
				}
			}
		}
		if err != nil {
			return nil, err
		}
	}
	p.variants.put(mix, v)
	return v, nil
}

// run gives each the documents that have one mix of types: their places, and their values by column.
func (p *program) run(documents []document, each func(v *variant, places []int, values *sdo.Batch) error) error {
	type part struct {
		*variant
		places []int
		values *sdo.Batch
	}
	parts := map[string]*part{}
	nodes, mix := make([]*node, len(p.names)), make([]byte, len(p.names))
	for place := range documents {
		for i, name := range p.names {
			nodes[i] = documents[place].lookup(name)
			mix[i] = byte(nodes[i].typeOf())
		}
		in := parts[string(mix)]
		if in == nil {
			v, err := p.variant(string(mix))
			if err != nil {
				return err
			}
			in = &part{variant: v, values: &sdo.Batch{Columns: make([]sdo.Column, len(mix))}}
			for i, t := range v.types {
				in.values.Columns[i].Type = t % noType
			}
			parts[string(mix)] = in
		}
		in.places = append(in.places, place)
		for i, n := range nodes {
			if in.types[i] == noType {
				in.values.Columns[i].AppendNull()
			} else {
				n.appendTo(&in.values.Columns[i])
			}
		}
	}
	for _, in := range parts {
		if err := each(in.variant, in.places, in.values); err != nil {
			return err
		}
	}
	return nil
}

// test says which documents pass a condition. One for which it cannot be computed does not.
func (v *queueTx) test(condition string, documents []document) ([]bool, error) {
	p, err := v.compile(v.definition, condition, false)
	if err != nil {
		return nil, err
	}
	passes := make([]bool, len(documents))
	return passes, p.run(documents, func(v *variant, places []int, values *sdo.Batch) error {
		rows, _ := v.fields[0].Expr.NewEvaluator().SelectRows(values, len(places), nil)
		for _, row := range rows {
			passes[places[row]] = true
		}
		return nil
	})
}

// transform replaces payloads by a list of fields. One that cannot be computed is null.
func (v *queueTx) transform(list string, messages []Message) error {
	p, err := v.compile(v.definition, list, true)
	if err != nil {
		return err
	}
	documents := make([]document, 0, len(messages))
	for i := range messages {
		if messages[i].Kind != Raw { // as an exception queue may hold
			documents = append(documents, document{Message: &messages[i]})
		}
	}
	return p.run(documents, func(v *variant, places []int, values *sdo.Batch) error {
		computed := make([][][]byte, len(v.fields))
		for i, f := range v.fields {
			if _, picked := f.Expr.Column(); !picked && f.Name != "*" {
				column, _ := f.Expr.NewEvaluator().EvalRows(values, len(places))
				if computed[i], err = spell(column); err != nil {
					return err
				}
			}
		}
		for row, place := range places {
			d := &documents[place]
			var members []node
			put := func(m node) {
				if i := slices.IndexFunc(members, func(o node) bool { return bytes.Equal(o.name, m.name) }); i >= 0 {
					members[i] = m
				} else {
					members = append(members, m)
				}
			}
			for i, f := range v.fields {
				if column, picked := f.Expr.Column(); picked { // as it was written, to the last digit
					put(node{name: []byte(f.Name), text: d.lookup(p.names[column]).text})
				} else if f.Name != "*" {
					put(node{name: []byte(f.Name), text: computed[i][row]})
				} else {
					for _, m := range d.everything() {
						put(m)
					}
				}
			}
			d.reshape(members)
		}
		return nil
	})
}

// everything returns what * stands for.
func (d *document) everything() []node {
	all := d.payload()
	if d.Kind == Feature {
		all = all.member("properties")
	}
	if all.isNull() || all.text[0] != '{' {
		return nil
	}
	return all.open()
}

// reshape makes the payload of fields. A feature stays one, with its id and, unless a field replaces it, its geometry.
func (d *document) reshape(fields []node) {
	if d.Kind != Feature {
		d.Payload, d.Kind = appendObject(nil, fields), JSON
		return
	}
	feature := []node{{name: []byte("type"), text: []byte(`"Feature"`)}}
	if id := d.payload().member("id"); id.text != nil {
		feature = append(feature, *id)
	}
	geometry := node{name: []byte("geometry"), text: d.payload().member("geometry").text}
	if i := slices.IndexFunc(fields, func(f node) bool { return string(f.name) == "geometry" }); i >= 0 {
		geometry.text = fields[i].text
		fields = slices.Delete(fields, i, i+1)
	}
	d.Payload = appendObject(nil, append(feature, node{name: []byte("properties"), text: appendObject(nil, fields)}, geometry))
}

func appendObject(dst []byte, members []node) []byte {
	dst = append(dst, '{')
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, _ = jsontext.AppendQuote(dst, m.name); m.text == nil {
			m.text = []byte("null")
		}
		dst = append(append(dst, ':'), m.text...)
	}
	return append(dst, '}')
}

// spell returns each value of a column as the GeoJSON writer has it.
func spell(column *sdo.Column) (values [][]byte, err error) {
	var lines bytes.Buffer
	w, err := geojson.Lines.NewWriter(&lines, sdo.Schema{Fields: []sdo.Field{{Name: "value", Type: column.Type}}}, format.WriteOptions{})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(w.Write(&sdo.Batch{Columns: []sdo.Column{*column}}), w.Close()); err != nil {
		return nil, err
	}
	for line := range bytes.Lines(lines.Bytes()) {
		feature := node{text: line}
		if column.Type == sdo.Shape {
			values = append(values, feature.member("geometry").text)
		} else {
			values = append(values, feature.member("properties").member("value").text)
		}
	}
	return values, nil
}
