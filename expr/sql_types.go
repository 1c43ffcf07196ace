package expr

import (
	"fmt"
	"slices"

	"cartouche/sdo"
)

// Common returns the type that PostgreSQL gives to values that share a column or are compared, as in
// UNION, VALUES and CASE. Quoted literals and NULL adapt to the others. Geometries go to the first system.
func Common(types ...Type) (common Type, err error) {
	common.Class = ClassNull
	for _, t := range types {
		if common, err = commonOfTwo(common, t); err != nil {
			return common, err
		}
	}
	if common.Class == ClassUnknown {
		common.Class = ClassPlain
	}
	return common, nil
}

// numberRank orders the types of number by which holds which. It is 0 for any other type.
func (t Type) numberRank() int {
	switch {
	case t.Class == ClassInt4:
		return 1
	case t.Type == sdo.Integer && t.Class != ClassTime:
		return 2
	case t.Type == sdo.Decimal:
		return 3
	case t.Class == ClassFloat4:
		return 4
	case t.Type == sdo.Real:
		return 5
	}
	return 0
}

func commonOfTwo(a, b Type) (Type, error) {
	if a.Unit != b.Unit && a.Class != ClassNull && b.Class != ClassNull {
		a.Unit, b.Unit = NoUnit, NoUnit
	}
	switch {
	case b.Class == ClassNull || b.Class == ClassUnknown && a.Class != ClassNull || a.Equal(b):
		return a, nil
	case a.Class == ClassNull || a.Class == ClassUnknown:
		return b, nil
	case a.numberRank() > 0 && b.numberRank() > 0:
		return slices.MaxFunc([]Type{a, b}, func(a, b Type) int { return a.numberRank() - b.numberRank() }), nil
	case a.IsTime() && b.IsTime():
		return Type{Type: max(a.Type, b.Type)}, nil
	case a.Type == sdo.JSON && b.Type == sdo.JSON:
		return jsonbType, nil
	case a.Class == ClassInterval && b.Class == ClassTime || a.Class == ClassTime && b.Class == ClassInterval:
		return IntervalType, nil
	case a.IsGeometry() && b.IsGeometry():
		if a.CRS == nil || b.Class == ClassGeography {
			a, b = b, a
		}
		if a.Class == ClassBox && b.Class != ClassBox {
			a.Class = ClassPlain
		}
		a.Type = sdo.Shape
		return a, nil
	case a.Class == b.Class && a.parts != nil && len(a.Members()) == len(b.Members()):
		parts := slices.Clone(a.Members())
		for i, other := range b.Members() {
			var err error
			if parts[i].Type, err = commonOfTwo(parts[i].Type, other.Type); err != nil {
				return a, err
			}
		}
		a.parts = &parts
		return a, nil
	}
	return a, fmt.Errorf("%s does not go with %s: convert one with CAST", b, a)
}

// unifyInSQL converts the terms to their Common type, which it returns.
func (c *compiler) unifyInSQL(terms []*term) Type {
	if slices.ContainsFunc(terms, isGeometry) {
		c.reconcileGeometries(terms)
	}
	common, lead := Type{Class: ClassNull}, terms[0]
	for _, t := range terms {
		wider, err := commonOfTwo(common, t.fullType())
		if err != nil {
			fail(t.at, "%s does not go with %s: convert one with CAST", t.describe(), lead.describe())
		}
		if common = wider; c.adapts(lead) {
			lead = t
		}
	}
	common = common.Settled()
	common.Unit = NoUnit
	for k, t := range terms {
		terms[k] = c.convert(t, common)
	}
	return common
}

// comparableInSQL replaces the terms with plain values of one type that are in the same order.
func (c *compiler) comparableInSQL(terms []*term) {
	numbers := !slices.ContainsFunc(terms, func(t *term) bool { return t.fullType().numberRank() == 0 })
	if numbers {
		c.cheapenNumbers(terms)
		if !slices.ContainsFunc(terms, isDecimal) && !slices.ContainsFunc(terms, func(t *term) bool { return t.class == ClassFloat4 }) {
			return // integers and reals compare exactly as they are
		}
	}
	for k, t := range terms {
		if t.class == ClassFloat4 && numbers { // as an operator takes it
			terms[k] = t.as(Type{Type: sdo.Real})
		}
	}
	c.unifyInSQL(terms)
	for k, t := range terms {
		terms[k] = c.orderKey(t)
	}
}

// cheapenNumbers spares each row a conversion before a comparison, where the order stays the same.
func (c *compiler) cheapenNumbers(terms []*term) {
	for k, t := range terms {
		if t.asInteger != nil {
			terms[k] = t.asInteger
		}
	}
	const exactDigits = 15 // that a real always keeps
	if slices.ContainsFunc(terms, func(t *term) bool {
		return isDecimal(t) && (!t.known() || len(t.text()) > exactDigits)
	}) {
		return
	}
	anyReal := slices.ContainsFunc(terms, func(t *term) bool { return t.typ == sdo.Real && t.value == nil })
	for k, t := range terms {
		if isDecimal(t) || anyReal && t.value != nil && t.typ == sdo.Integer {
			terms[k] = c.cast(t, sdo.Real)
		}
	}
}
