package query

import (
	"cmp"
	"errors"
	"fmt"

	"cartouche/filter"
	"cartouche/sdo"
)

// Join is the pairs of features of two layers that have a relation. They come in
// the Hilbert order of the larger layer, and then in the gid order of the other.
// A join that gives at most one row for each left feature is in their gid order.
//
// Of the conditions that Where joins by AND, one that reads the right side or a
// measure of the pair says which pairs match, as SQL's ON does. One that reads the
// left side alone, or summaries, says which left features have rows.
type Join struct {
	Left, Right sdo.Source
	// Relation reads "left Relation right".
	Relation filter.Relation
	// PrimaryOnly gives the primary filter's candidates, untested.
	PrimaryOnly bool
	// Within, unless empty, is a distance such as "500m" that takes the place of
	// Relation. Each pair then has a distance.
	Within string

	// KeepUnmatched adds a row for each left feature that matches nothing, and
	// Unmatched gives those features alone.
	KeepUnmatched, Unmatched bool
	// One leaves each left feature one match: the nearest with Within, the largest
	// overlap between polygons, and otherwise or in a tie the lowest gid.
	One bool
	// Summarize, such as "count,sum:injured", gives a row for each left feature with
	// summaries of its matches.
	Summarize string
	// Once counts a right feature for one left feature only, by the rule of One.
	Once bool
	// Intersection gives each pair the geometry that it shares, with its measures.
	Intersection bool
	// Erase gives what is left of each left feature without its matches.
	Erase bool
	Options
}

// Plan checks the query.
func (q Join) Plan() (*Plan, error) {
	if err := cmp.Or(q.Left.Info().NeedGeometry(), q.Right.Info().NeedGeometry(), q.checkOptions()); err != nil {
		return nil, err
	}
	if q.Within != "" {
		if err := checkDistance(q.Left, "--within", q.Within); err != nil {
			return nil, err
		}
	}
	layers := []sdo.Source{q.Left, q.Right}
	if q.onlyPairs() && q.measures() == nil {
		return newPlan(q.Options, layers, q.find)
	}
	j := &joinPlan{Join: q}
	p, err := startPlan(q.Options, layers, j.find)
	if err != nil {
		return nil, err
	}
	p.wholeLeft, p.inGIDOrder = !q.onlyPairs(), q.One || q.leftRows()
	j.pairs = p.newStage(q.measures())
	paired := catalogueOf(layers, q.measures())
	result := paired
	if p.computed = q.measures(); q.leftRows() {
		if p.computed, err = j.leftColumns(paired); err != nil {
			return nil, err
		}
		result = leftCatalogue(q.Left, p.computed)
	}
	if err := j.placeCondition(p, paired, result); err != nil {
		return nil, err
	}
	return p.finish(result)
}

// leftRows reports whether a row stands for a left feature, not for a pair.
func (q Join) leftRows() bool { return q.Unmatched || q.Summarize != "" || q.Erase }

// onlyPairs reports whether the rows are the matching pairs, no more and no fewer.
func (q Join) onlyPairs() bool { return !q.leftRows() && !q.One && !q.KeepUnmatched }

func (q Join) checkOptions() error {
	type option struct {
		flag string
		made bool
	}
	unmatched, one, summarize := option{"unmatched", q.Unmatched}, option{"one", q.One}, option{"summarize", q.Summarize != ""}
	intersection, erase, within := option{"intersection", q.Intersection}, option{"erase", q.Erase}, option{"within", q.Within != ""}
	switch {
	case q.One && summarize.made:
		return errors.New("--one and --summarize cannot go together: --once counts each right feature only once")
	case q.Once && !summarize.made:
		return errors.New("--once goes with --summarize: --one leaves each left feature one match")
	}
	for _, clash := range [][2]option{
		{{"keep-unmatched", q.KeepUnmatched}, unmatched}, {unmatched, one}, {unmatched, summarize}, {unmatched, intersection},
		{erase, unmatched}, {erase, one}, {erase, summarize}, {erase, intersection}, {erase, within}, {intersection, within},
	} {
		if clash[0].made && clash[1].made {
			return fmt.Errorf("--%s and --%s cannot go together", clash[0].flag, clash[1].flag)
		}
	}
	return nil
}

// joinPlan is the part of a plan that makes more of a join than its bare pairs.
type joinPlan struct {
	Join
	// pairs tests which pairs match, and computes the values to summarize.
	pairs *Plan
	// leftCondition, unless nil, tests which left features take part.
	leftCondition *Plan
	summaries     []summary
}

// leftColumns returns the columns that are computed for a left feature.
func (j *joinPlan) leftColumns(paired *catalogue) (fields []sdo.Field, err error) {
	switch {
	case j.Erase:
		return []sdo.Field{geometryField()}, nil
	case j.Summarize != "":
		j.summaries, err = j.pairs.compileSummaries(j.Summarize, paired.rightward())
	}
	return appendSummaryFields(nil, j.summaries), err
}

// placeCondition gives each part of the condition to the step that it is about.
func (j *joinPlan) placeCondition(p *Plan, paired, result *catalogue) error {
	var ofResult, ofLefts, ofPairs []string
	for _, part := range conjuncts(j.Where) {
		if read, ok := p.conditionReads(part, result); ok && j.leftRows() && read.has(computedSide) {
			ofResult = append(ofResult, part)
		} else if read, ok := p.conditionReads(part, paired); ok && !j.onlyPairs() && !read.has(1) && !read.has(computedSide) {
			ofLefts = append(ofLefts, part)
		} else {
			ofPairs = append(ofPairs, part)
		}
	}
	if ofLefts != nil {
		j.leftCondition = p.newStage(nil)
	}
	return cmp.Or(j.pairs.compileParts(ofPairs, paired), j.leftCondition.compileParts(ofLefts, paired), p.compileParts(ofResult, result))
}
