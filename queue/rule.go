package queue

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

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
	items    []expr.Item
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
func (qs *Queues) compile(ctx context.Context, d *definition, text string, list bool) (*program, error) {
	switch {
	case text == "":
		return nil, nil
	case len(text) > MaxRule:
		return nil, fault(ErrTooLarge, "a rule or a transformation has at most %d bytes", MaxRule)
	case list && d.Payload == Raw:
		return nil, fault(ErrInvalid, "raw payloads have no fields to transform")
	}
	key := programKey{text, d.CRS, list}
	// A program keeps the constants that it has computed, so few of callers' own are kept, and small ones.
	programs, maxConstants := &qs.programs, 0
	if !slices.ContainsFunc(d.Subscribers, func(s Subscriber) bool { return s.Rule == text || s.Transform == text }) {
		programs, maxConstants = &qs.requested, qs.MaxComputed/8
	}
	if p, found := programs.get(key); found {
		return p, nil
	}
	system, err := d.crs()
	if err != nil {
		return nil, err
	}
	p := &program{programKey: key, scope: expr.Scope{CRS: system, MaxBytes: maxConstants}}
	p.variants.limit = 64
	if err := p.parse(); err != nil {
		return nil, fault(ErrInvalid, "%w", err)
	}
	if _, err := p.build(ctx, slices.Repeat([]sdo.Type{noType}, len(p.names))); err != nil {
		return nil, cmp.Or(ctx.Err(), fault(ErrInvalid, "%w", err))
	}
	// The present time is fixed when an expression is compiled.
	if !slices.ContainsFunc(p.items, func(item expr.Item) bool { return item.Node.ReadsClock() }) {
		programs.put(key, p)
	}
	return p, nil
}

// everyField is the name of the item that stands for a *.
const everyField = "*"

// parse reads the text, and finds the names in it.
func (p *program) parse() (err error) {
	if p.list {
		p.items, err = expr.Scope{Expand: func(prefix string) ([]string, error) {
			if prefix != "" {
				return nil, errors.New("only a bare * can stand for fields")
			}
			return []string{everyField}, nil
		}}.Fields(p.text)
	} else {
		p.items = make([]expr.Item, 1)
		p.items[0].Node, err = expr.Parse(p.text, expr.CQL2)
	}
	for _, item := range p.items {
		item.Node.Walk(func(n *expr.Node) bool {
			if n.Kind == expr.KindName && n.Name != everyField && !n.ReadsClock() && !slices.Contains(p.names, n.Name) {
				p.names = append(p.names, n.Name)
			}
			return true
		})
	}
	return err
}

// build compiles for a type of each name.
func (p *program) build(ctx context.Context, types []sdo.Type) ([]expr.Field, error) {
	scope := p.scope
	scope.Context = ctx
	scope.Resolve = func(name string) (int, expr.Type, error) {
		switch i := slices.Index(p.names, name); {
		case i < 0 && name != everyField:
			return 0, expr.Type{}, expr.NoSuchColumn(name, p.names)
		case i < 0 || types[i] == noType:
			return -1, expr.Type{}, nil
		case types[i] == sdo.Shape:
			return i, expr.Type{Type: sdo.Shape, CRS: scope.CRS}, nil
		default:
			return i, expr.Type{Type: types[i]}, nil
		}
	}
	if !p.list {
		condition, err := scope.Condition(p.items[0].Node)
		return []expr.Field{{Expr: condition}}, err
	}
	fields := make([]expr.Field, len(p.items))
	for i, item := range p.items {
		value, err := scope.Compile(item.Node)
		if err == nil && value.Type().IsGeometry() { // a payload has one coordinate system
			value, err = value.AsDensified(expr.Type{Type: sdo.Shape, CRS: scope.CRS})
		}
		if err != nil {
			return nil, err
		}
		fields[i] = expr.Field{Name: item.Name, Expr: value}
	}
	return fields, nil
}

// variant compiles for the types that a message has. Text serves as a time or a shape where
// one is needed, and a value of any other type that does not suit counts as null.
func (p *program) variant(ctx context.Context, mix string) (*variant, error) {
	if v, found := p.variants.get(mix); found {
		return v, nil
	}
	v := &variant{types: make([]sdo.Type, len(mix))}
	for i := range v.types {
		v.types[i] = sdo.Type(mix[i])
	}
	var err error
	if v.fields, err = p.build(ctx, v.types); err != nil {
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
					if v.fields, err = p.build(ctx, v.types); err == nil {
						break
					}
				}
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil { // which may be why a type did not suit
		return nil, err
	}
	p.variants.put(mix, v)
	return v, nil
}

// run gives each the documents that have one mix of types: their places, and their values by column.
func (p *program) run(
	ctx context.Context, documents []document, each func(v *variant, places []int, values *sdo.Batch) error,
) error {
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
			v, err := p.variant(ctx, string(mix))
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
func (v *queueTx) test(ctx context.Context, condition string, documents []document) ([]bool, error) {
	p, err := v.compile(ctx, v.definition, condition, false)
	if err != nil {
		return nil, err
	}
	passes := make([]bool, len(documents))
	err = p.run(ctx, documents, func(variant *variant, places []int, values *sdo.Batch) error {
		rows, err := v.evaluator(ctx, variant.fields[0]).SelectRows(values, len(places), nil)
		for _, row := range rows {
			passes[places[row]] = true
		}
		return stopped(ctx, err)
	})
	if half := len(documents) / 2; errors.Is(err, expr.ErrTooLarge) && half > 0 {
		first, err := v.test(ctx, condition, documents[:half])
		if err != nil {
			return nil, err
		}
		second, err := v.test(ctx, condition, documents[half:])
		return append(first, second...), err
	}
	return passes, err
}

func (qs *Queues) evaluator(ctx context.Context, f expr.Field) *expr.Evaluator {
	evaluator := f.Expr.NewEvaluator()
	evaluator.Context, evaluator.MaxBytes = ctx, qs.MaxComputed
	return evaluator
}

// stopped returns an evaluator's error, unless that is only of some rows.
func stopped(ctx context.Context, err error) error {
	if errors.Is(err, expr.ErrTooLarge) {
		return fault(ErrTooLarge, "%w: ask for less, or for fewer messages at a time", err)
	}
	return ctx.Err()
}

// transform replaces payloads by a list of fields. One that cannot be computed is null.
func (v *queueTx) transform(ctx context.Context, list string, messages []Message) error {
	p, err := v.compile(ctx, v.definition, list, true)
	if err != nil {
		return err
	}
	documents := make([]document, 0, len(messages))
	for i := range messages {
		if messages[i].Kind != Raw { // as an exception queue may hold
			documents = append(documents, document{Message: &messages[i]})
		}
	}
	// grown counts the bytes that the payloads gain, and computing those of values that are not yet in one.
	grown, queues := 0, v.Queues
	checkSize := func(computing int) error {
		if queues.MaxComputed > 0 && grown+computing > queues.MaxComputed {
			return stopped(ctx, expr.ErrTooLarge)
		}
		return nil
	}
	return p.run(ctx, documents, func(v *variant, places []int, values *sdo.Batch) error {
		computing := 0
		computed := make([][][]byte, len(v.fields))
		for i, f := range v.fields {
			if _, picked := f.Expr.Column(); !picked && f.Name != everyField {
				column, err := queues.evaluator(ctx, f).EvalRows(values, len(places))
				computing += (&sdo.Batch{Columns: []sdo.Column{*column}}).Size()
				if err := cmp.Or(stopped(ctx, err), checkSize(computing)); err != nil {
					return err
				}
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
				} else if f.Name != everyField {
					put(node{name: []byte(f.Name), text: computed[i][row]})
				} else {
					for _, m := range d.everything() {
						put(m)
					}
				}
			}
			grown -= len(d.Payload)
			for _, m := range members {
				grown += len(m.name) + len(m.text)
			}
			if err := checkSize(0); err != nil {
				return err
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
	d.Payload = appendObject(nil,
		append(feature, node{name: []byte("properties"), text: appendObject(nil, fields)}, geometry))
}

func appendObject(dst []byte, members []node) []byte {
	dst = append(dst, '{')
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, _ = jsontext.AppendQuote(dst, m.name)
		if m.text == nil {
			m.text = []byte("null")
		}
		dst = append(append(dst, ':'), m.text...)
	}
	return append(dst, '}')
}

// spell returns each value of a column as the GeoJSON writer has it.
func spell(column *sdo.Column) (values [][]byte, err error) {
	var lines bytes.Buffer
	w, err := geojson.Lines.NewWriter(&lines, sdo.Schema{Fields: []sdo.Field{{Name: "value", Type: column.Type}}},
		format.WriteOptions{})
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
