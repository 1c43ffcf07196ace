package filter

import (
	"slices"
	"strings"
)

// pattern accepts a matrix that has all the facts in need and none in forbid.
type pattern struct{ need, forbid facts }

// patterns are alternatives. Every relation is a list of them.
type patterns []pattern

// compile appends patterns that are written with spaces between them. Beside
// the standard symbols it knows L, for a dimension of 0 or 1.
func compile(list patterns, text string) patterns {
	for word := range strings.FieldsSeq(text) {
		var p pattern
		for i := range len(word) {
			cell := [...]pattern{{0, 0}, {1, 0}, {0, 1}, {1, 2}, {2, 4}, {4, 0}, {1, 4}}[strings.IndexByte("*TF012L", word[i])]
			p.need |= cell.need << (3 * i)
			p.forbid |= cell.forbid << (3 * i)
		}
		if !slices.Contains(list, p) {
			list = append(list, p)
		}
	}
	return list
}

// judge weighs the patterns against a matrix of which we know that it has the
// facts in have, and none outside may. It returns the facts on which the answer
// still depends, and if there are none, the answer.
func (list patterns) judge(have, may facts) (holds bool, open facts) {
	for _, p := range list {
		if p.forbid&have != 0 || p.need&^may != 0 {
			continue
		}
		unknown := p.need&^have | p.forbid&may
		if unknown == 0 {
			return true, 0
		}
		open |= unknown
	}
	return false, open
}

// hold reports whether a pattern accepts a complete matrix.
func (list patterns) hold(cells facts) bool {
	holds, _ := list.judge(cells, cells)
	return holds
}

// definition gives a named relation as patterns, and names its converse.
type definition struct{ name, converse, patterns string }

const (
	disjointPatterns   = "FF*FF****"
	intersectsPatterns = "T******** *T******* ***T***** ****T****"
	touchesPatterns    = "FT******* F**T***** F***T****"
)

// The standard defines crosses and overlaps by cases on the dimensions of the
// geometries. Here each case is a pattern: a geometry's dimension is the larger
// of the cells in which its interior meets the other's interior and exterior.
var predicates = [...]definition{
	{"intersects", "intersects", intersectsPatterns},
	{"contains", "within", "T*****FF*"},
	{"within", "contains", "T*F**F***"},
	{"covers", "coveredby", "T*****FF* *T****FF* ***T**FF* ****T*FF*"},
	{"coveredby", "covers", "T*F**F*** *TF**F*** **FT*F*** **F*TF***"},
	{"touches", "touches", touchesPatterns},
	{"crosses", "crosses", "0*0***1** 0*1***0** 0*1***1** L*L***2** L*2***L**"},
	{"overlaps", "overlaps", "0*0***0** 1*L***L** 2*T***T** T*2***2**"},
	{"equals", "equals", "T*F**FFF*"},
	{"disjoint", "disjoint", disjointPatterns},
}

// The first mask that holds is a matrix's name. Up to ANYINTERACT they exclude
// each other, except that TOUCH includes ON.
var masks = [...]definition{
	{"DISJOINT", "DISJOINT", disjointPatterns},
	{"ON", "converse of ON", "F1FF*F2**"},
	{"TOUCH", "TOUCH", touchesPatterns},
	{"EQUAL", "EQUAL", "T*F**FFF*"},
	{"INSIDE", "CONTAINS", "TFF*FFT**"},
	{"COVEREDBY", "COVERS", "TTF**FT** T*F*TFT**"},
	{"CONTAINS", "INSIDE", "T*TFF*FF*"},
	{"COVERS", "COVEREDBY", "T*TT**FF* T*T*T*FF*"},
	{"OVERLAPBDYDISJOINT", "OVERLAPBDYDISJOINT", "T*T*F*T**"},
	{"OVERLAPBDYINTERSECT", "OVERLAPBDYINTERSECT", "T*T*T*T**"},
	{"ANYINTERACT", "ANYINTERACT", intersectsPatterns},
}
