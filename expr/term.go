package expr

import (
	"cartouche/crs"
	"cartouche/sdo"
)

// term is a typed tree: a constant, a column, or an operation on args.
type term struct {
	// These are the parts of a Type.
	typ   sdo.Type
	crs   *crs.CRS
	unit  Unit
	class Class
	parts *[]Member

	at position

	value   *sdo.Column // of one row
	untyped bool        // the literal NULL, which takes any type
	exact   *term       // the same as a decimal, for a real that comes of written numbers and integers

	// asInteger and asReal, unless nil, are a decimal in a form that is cheaper to compute.
	asInteger, asReal *term

	// systemless marks a geometry that was made from bare coordinates. It is in the system of what it meets.
	systemless bool
	// inLiteralCRS marks a literal that is yet to be converted to the system of what it meets, or else the scope's.
	inLiteralCRS bool
	// assumedCRS marks a literal that is in the scope's system only because nothing named another.
	assumedCRS bool
	// sridOf is the geometry of which the term is the SRID.
	sridOf *term
	// window is set on a condition that only compares a column with a constant geometry.
	window *columnWindow

	// isMember marks text from within JSON, which takes its type from its surroundings.
	// For a dotted name, json is the value that it is the text of.
	isMember bool
	json     *term

	isColumn bool
	column   int
	name     string

	args        []*term
	start       func() kernel // called once for each evaluator
	columns     columnsFunc
	size        int
	emptyIsNull bool

	// form is "interval" or "period" for a pair of args that is no value by
	// itself, and that only some operations accept.
	form string
}

func constant(value *sdo.Column) *term { return &term{typ: value.Type, value: value} }

func constantInt(t sdo.Type, v int64) *term {
	return constant(&sdo.Column{Type: t, Ints: []int64{v}})
}

func constantReal(v float64) *term { return constant(&sdo.Column{Type: sdo.Real, Reals: []float64{v}}) }

func constantText(text string) *term {
	value := &sdo.Column{}
	value.AppendString(text)
	return constant(value)
}

func null(t sdo.Type) *term {
	value := &sdo.Column{Type: t}
	value.AppendNull()
	return constant(value)
}

func untypedNull() *term {
	t := null(sdo.Text)
	t.untyped = true
	return t
}

// known reports whether the term is a constant other than null.
func (t *term) known() bool { return t.value != nil && !t.value.IsNull(0) }

func (t *term) isText() bool { return t.known() && t.typ == sdo.Text }
func (t *term) text() string { return string(t.value.BytesAt(0)) }

// describe names the term in an error.
func (t *term) describe() string {
	if t.name != "" {
		return t.name + " (" + t.fullType().String() + ")"
	}
	return t.fullType().String()
}

// fullType returns all that is known of the term's values.
func (t *term) fullType() Type {
	if t.untyped && t.typ == sdo.Text {
		return Type{Class: ClassNull}
	}
	return Type{Type: t.typ, CRS: t.crs, Unit: t.unit, Class: t.class, parts: t.parts}
}

// as returns the same values, said to be of a type that a Column holds in the same way.
func (t *term) as(typ Type) *term {
	same := *t
	same.typ, same.crs, same.unit, same.class, same.parts = typ.Type, typ.CRS, typ.Unit, typ.Class, typ.parts
	same.systemless = t.systemless && typ.CRS == nil
	same.inLiteralCRS, same.assumedCRS = false, false
	if t.value != nil && t.value.Type != typ.Type {
		same.value = new(*t.value)
		same.value.Type = typ.Type
	}
	same.untyped = typ.Class == ClassNull
	return &same
}

// quotedText is a literal in single quotes.
func quotedText(text string) *term {
	t := constantText(text)
	t.class = ClassUnknown
	return t
}
