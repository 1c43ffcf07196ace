package filter

import (
	"fmt"
	"slices"
	"strings"
)

// Relation is a condition on an ordered pair of geometries. It is immutable and
// one word in size. The zero value is Intersects.
type Relation struct{ parsed *rule }

type rule struct {
	name     string
	patterns patterns
	converse *rule // nil if the rule is its own converse
	// byContact marks intersects and disjoint, under any name: they only ask
	// whether the shapes share a point.
	byContact bool
}

var intersects = rule{name: "intersects", patterns: patterns{{need: ii}, {need: ib}, {need: bi}, {need: bb}}, byContact: true}

// Intersects returns the relation of geometries that share a point.
func Intersects() Relation { return Relation{} }

// ParsePredicate reads the name of an OGC predicate, or a DE-9IM pattern such
// as "T*F**F***", in any letter case.
func ParsePredicate(text string) (Relation, error) {
	word := strings.ToUpper(strings.TrimSpace(text))
	if d, ok := lookUp(predicates[:], word); ok {
		return newRelation(d), nil
	}
	if len(word) != 9 || strings.Trim(word, "TF012*") != "" {
		return Relation{}, fmt.Errorf("unknown predicate %q: use one of %s, or a DE-9IM pattern: nine of T, F, 0, 1, 2 and *",
			text, names(predicates[:]))
	}
	w := word
	return newRelation(definition{word, string([]byte{w[0], w[3], w[6], w[1], w[4], w[7], w[2], w[5], w[8]}), word}), nil
}

// ParseMask reads Oracle's names for relations, in any letter case and joined
// by "+", which means "or". TOUCH includes ON.
func ParseMask(text string) (Relation, error) {
	var words, converses, alternatives []string
	for word := range strings.SplitSeq(text, "+") {
		d, ok := lookUp(masks[:], strings.TrimSpace(word))
		if !ok {
			return Relation{}, fmt.Errorf("unknown mask %q: use one of %s, or several joined by +", word, names(masks[:]))
		}
		words, converses, alternatives = append(words, d.name), append(converses, d.converse), append(alternatives, d.patterns)
	}
	return newRelation(definition{strings.Join(words, "+"), strings.Join(converses, "+"), strings.Join(alternatives, " ")}), nil
}

// lookUp also accepts the spelling covered_by.
func lookUp(table []definition, name string) (definition, bool) {
	name = strings.ReplaceAll(name, "_", "")
	for _, d := range table {
		if strings.EqualFold(d.name, name) {
			return d, true
		}
	}
	return definition{}, false
}

func names(table []definition) string {
	list := make([]string, len(table))
	for i, d := range table {
		list[i] = d.name
	}
	return strings.Join(list, ", ")
}

func newRelation(d definition) Relation {
	r := &rule{name: d.name, patterns: compile(nil, d.patterns)}
	if strings.Contains(d.patterns, intersectsPatterns) && !(Relation{r}).AllowsDisjoint() {
		r.patterns = intersects.patterns // the other alternatives add nothing
	}
	r.byContact = slices.Equal(r.patterns, intersects.patterns) || d.patterns == disjointPatterns
	r.converse = &rule{name: d.converse, converse: r, byContact: r.byContact}
	for _, p := range r.patterns {
		r.converse.patterns = append(r.converse.patterns, pattern{p.need.transpose(), p.forbid.transpose()})
	}
	return Relation{r}
}

func (r Relation) rule() *rule {
	if r.parsed == nil {
		return &intersects
	}
	return r.parsed
}

// String returns the relation's name or pattern in its usual letter case.
func (r Relation) String() string { return r.rule().name }

// IsIntersects reports whether the relation is the one that Intersects returns.
func (r Relation) IsIntersects() bool { return r.String() == Intersects().String() }

// Converse returns the relation that holds for (b, a) just when r holds for (a, b).
func (r Relation) Converse() Relation { return Relation{r.rule().converse} }

// Holds reports whether a pair with this matrix has the relation.
func (r Relation) Holds(m Matrix) bool { return r.rule().patterns.hold(m.cells) }

// AllowsDisjoint reports whether the relation can hold for geometries that
// share no point. If so, the candidates that an index finds are not enough.
func (r Relation) AllowsDisjoint() bool {
	holds, open := r.rule().patterns.judge(ee*dim2, allFacts&^meeting)
	return holds || open != 0
}

// WhenInside reports whether "a r b" has the same answer for every non-empty a
// that lies wholly in the interior of an area b, and if so, which.
func (r Relation) WhenInside() (holds, known bool) {
	const around = ei*dim2 | eb*dim1 | ee*dim2
	list := r.rule().patterns
	holds = list.hold(around | ii)
	for _, a := range [...]facts{ii * dim1, ii*dim1 | bi, ii*dim2 | bi*dim1} { // a closed line, an open one, an area
		if list.hold(around|a) != holds {
			return false, false
		}
	}
	return holds, true
}

// AtPoint returns, for each Location, whether "point r s" holds for a single
// point that lies there.
func (r Relation) AtPoint(s *Shape) (holds [3]bool) {
	list := r.rule().patterns
	rest, exact := s.outside().transpose(), false // what the point's exterior may meet of s
	for at := range Location(3) {
		have := ee*dim2 | fact(Interior, at, 0)
		answer, open := list.judge(have, have|rest)
		if open != 0 {
			if !exact {
				rest, exact = relate(&Shape{dimension: -1}, s).cells, true
			}
			cells := have | rest
			if at == Interior && s.isPoint() {
				cells = have
			}
			answer = list.hold(cells)
		}
		holds[at] = answer
	}
	return holds
}
