package query

import (
	"fmt"
	"strings"

	"cartouche/filter"
	"cartouche/internal/option"
	"cartouche/query/plan"
	"cartouche/sdo"
)

// Join is the pairs of features of two layers that match: by place, by attributes, or by both.
// By place they come in the Hilbert order of the larger layer, and then in the gid order of the
// other. By attributes alone, and where a left feature has at most one row, they come in the
// left's gid order.
//
// Of the conditions that AND joins, one that reads the right side or a measure of the pair
// says which pairs match, as SQL's ON does. One that reads the left side alone, or summaries,
// says which left features have rows.
//
// Options.Summarize with no groups gives a row for each left feature, with summaries of its matches.
type Join struct {
	Left, Right sdo.Source
	// On lists the attributes that must be equal, such as "code" or "fips=geoid,year".
	On string
	// ByPlace has a join with On ask for Relation too, even if that is Intersects.
	ByPlace bool
	// Relation reads "left Relation right".
	Relation filter.Relation
	// PrimaryOnly gives the primary filter's candidates, untested.
	PrimaryOnly bool
	// Within, unless empty, is a distance such as "500m" that takes the place of Relation.
	// Each pair then has a distance.
	Within string

	// KeepUnmatched adds a row for each left feature that matches nothing, and Unmatched gives
	// those features alone.
	KeepUnmatched, Unmatched bool
	// One leaves each left feature one match: the nearest with Within, the largest overlap
	// between polygons, and otherwise or in a tie the lowest gid.
	One bool
	// Once lets a right feature count in the summaries of one left feature only, by the rule of One.
	Once bool
	// Intersection gives each pair the geometry that it shares, with its measures.
	Intersection bool
	// Erase gives what is left of each left feature without its matches.
	Erase bool
	Options
}

func (q Join) byPlace() bool {
	return q.On == "" || q.ByPlace || q.PrimaryOnly || q.Within != "" || q.Intersection || q.Erase ||
		!q.Relation.IsIntersects()
}

// summarizesLefts reports whether the summaries are of each left feature, and not of groups.
func (q Join) summarizesLefts() bool { return q.Summarize != "" && q.GroupBy == "" && !q.Dissolve }

// leftRows reports whether a row stands for a left feature, not for a pair.
func (q Join) leftRows() bool { return q.Unmatched || q.Erase || q.summarizesLefts() }

// onlyPairs reports whether the rows are the matching pairs, and nothing asks about the other left features.
func (q Join) onlyPairs() bool {
	return !q.leftRows() && !q.One && !q.Once && !q.KeepUnmatched && q.On == ""
}

func (q Join) check() error {
	given := map[option.Name]bool{"keep-unmatched": q.KeepUnmatched, "unmatched": q.Unmatched, "one": q.One, "once": q.Once,
		"summarize": q.summarizesLefts(), "intersection": q.Intersection, "erase": q.Erase, "within": q.Within != ""}
	switch {
	case q.One && given["summarize"]:
		return option.Errorf("--one and --summarize cannot go together: --once counts each right feature only once")
	case q.Once && q.Summarize == "" && q.GroupBy == "":
		return option.Errorf("--once goes with --summarize: --one leaves each left feature one match")
	}
	for _, clash := range [][2]option.Name{
		{"keep-unmatched", "unmatched"}, {"unmatched", "one"}, {"unmatched", "summarize"}, {"unmatched", "intersection"},
		{"erase", "unmatched"}, {"erase", "one"}, {"erase", "summarize"}, {"erase", "intersection"}, {"erase", "within"},
		{"intersection", "within"}, {"once", "one"}, {"once", "unmatched"}, {"once", "erase"},
	} {
		if given[clash[0]] && given[clash[1]] {
			return option.Errorf("%s and %s cannot go together", clash[0], clash[1])
		}
	}
	if !q.byPlace() {
		return nil
	}
	for _, layer := range []sdo.Source{q.Left, q.Right} {
		if err := layer.Info().NeedGeometry(); err != nil && q.On == "" {
			return option.Errorf("%w: join it by attributes, with --on", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// joinBuilder is a builder while its root is the pairs of a join.
type joinBuilder struct {
	*builder
	q Join
	plan.Pairing
	// lefts are the left features that take part, or nil if only pairs matter.
	lefts *plan.Hold
	keys  joinKeys
}

// Plan checks the query.
func (q Join) Plan() (*Plan, error) {
	if err := q.check(); err != nil {
		return nil, err
	}
	b, scans, err := newBuilder(q.Options, q.Left, q.Right)
	if err != nil {
		return nil, err
	}
	j := &joinBuilder{builder: b, q: q, Pairing: plan.Pairing{Left: scans[0], Right: scans[1]}}
	if j.keys, err = b.joinKeys(q.On, j.Pairing); err != nil {
		return nil, err
	}
	b.names, b.inGIDOrder = (&names{scans: scans, using: j.keys.using}).with(), q.One || q.leftRows()
	if err := j.pair(); err != nil {
		return nil, err
	}
	if err := j.shapeRows(); err != nil {
		return nil, err
	}
	return b.finish()
}

// pair makes the root the pairs that match, with their measures.
func (j *joinBuilder) pair() (err error) {
	var left plan.Operator = j.Left
	ofPairs := anything
	if !j.q.onlyPairs() {
		j.lefts = plan.NewHold(j.filtered(left, left.Columns().HasAll))
		left, ofPairs = j.lefts, readsBeyond(j.Left.Columns())
	}
	if j.root, err = j.join(left); err != nil {
		return err
	}
	j.root = j.filtered(j.root, ofPairs)
	if j.measure() {
		j.root = j.filtered(j.root, j.names.computed.HasAny)
	}
	return nil
}

// join returns the pairs of some left features, before any condition.
func (j *joinBuilder) join(left plan.Operator) (plan.Operator, error) {
	if !j.q.byPlace() {
		return &plan.HashJoin{Left: left, Right: j.Right, Keys: j.keys.all}, nil
	}
	if err := comparable(j.Left, j.Right); err != nil {
		return nil, err
	}
	join := &plan.SpatialJoin{Left: sideOf(j.Left), Right: sideOf(j.Right), Relation: j.q.Relation,
		PrimaryOnly: j.q.PrimaryOnly, RightProbes: j.Right.Size() > j.Left.Size()}
	join.Left.Input = left
	if j.q.Within != "" {
		distance, err := parseDistance(j.base.CRS, "within", j.q.Within)
		if err != nil {
			return nil, err
		}
		join.Within = &distance
	}
	equal, err := j.scope(j.names, "on").Condition(j.keys.condition)
	return plan.Filtered(join, equal), err
}

// measure gives the pairs of the root their distance, or what they share, if the join has either.
func (j *joinBuilder) measure() (measured bool) {
	var measure *plan.Measure
	switch {
	case j.q.Within != "":
		measure = plan.NewDistance(j.root, j.Pairing)
	case j.q.Intersection:
		measure = plan.NewIntersection(j.root, j.Pairing)
	default:
		return false
	}
	j.root, j.names = measure, j.names.with(measure.Table.Columns...)
	return true
}

// shapeRows makes the rows that the options ask for of the pairs.
func (j *joinBuilder) shapeRows() error {
	if j.lefts == nil {
		return nil
	}
	q := j.q
	if q.One || q.KeepUnmatched && !q.leftRows() || q.On != "" && !q.Unmatched {
		j.root = j.tally(j.lefts, j.root, j.keys.left)
	}
	if q.One || q.Once {
		j.root = &plan.Best{Pairs: j.root, Pairing: j.Pairing, Lefts: j.lefts, Rights: j.Right, OfRight: q.Once,
			Rule: q.rule(), KeepUnmatched: q.One && q.KeepUnmatched}
		j.measure()
	}
	matches := plan.Matches{Of: j.lefts, Pairs: j.root}
	switch {
	case q.Unmatched:
		j.root, j.names = &plan.Semi{Matches: matches, Anti: true}, leftNames(j.Left, nil)
	case q.Erase:
		erase := plan.NewErase(matches, j.Pairing)
		j.root, j.names = erase, leftNames(j.Left, nil)
		if err := j.cutGeometry(erase.Geometry); err != nil {
			return err
		}
		j.root = j.filtered(j.root, j.names.computed.HasAny)
	case q.summarizesLefts():
		summarize := &plan.Summarize{Matches: matches}
		columns, err := j.summaries(j.names.preferringRight(), q.Summarize, nil, summarize.Add)
		if err != nil {
			return err
		}
		j.names, j.Summarize = leftNames(j.Left, columns), ""
		j.root = j.filtered(summarize, columns.HasAny)
	case q.KeepUnmatched:
		j.counted = j.Right.GID
		if !q.One {
			j.root = &plan.Outer{Matches: matches, InOrder: !q.byPlace()}
		}
	}
	return nil
}

func (q Join) rule() plan.Rule {
	switch {
	case q.Within != "":
		return plan.Closest
	case q.byPlace():
		return plan.LargestOverlap
	}
	return plan.LowestGID
}

// tally returns some pairs, with a notice after them of how the left features fared.
func (b *builder) tally(lefts *plan.Hold, pairs plan.Operator, sample []*plan.Expr) plan.Operator {
	return &plan.Tally{Matches: plan.Matches{Of: lefts, Pairs: pairs}, Sample: sample, Report: func(o plan.Outcome) {
		notice := fmt.Sprintf("%s: %d matched (%d of them more than once), %d unmatched",
			b.first.Table.Name, o.Matched, o.Several, o.Unmatched)
		if len(o.Sample) > 0 {
			notice += ", with keys such as " + strings.Join(o.Sample, ", ")
		}
		b.Notify.Notify(notice)
	}}
}
