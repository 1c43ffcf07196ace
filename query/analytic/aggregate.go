package analytic

import (
	"context"
	"errors"
	"slices"

	"cartouche/expr"
	"cartouche/internal/rowkey"
	"cartouche/query/aggregate"
	"cartouche/sdo"
)

// settleAggregate settles an aggregate over a frame.
func settleAggregate(c *call) error {
	if c.node.WithinGroup {
		return c.node.Errorf("%s takes no OVER", c.node.Name)
	}
	function, err := aggregate.Resolve(c.node, expr.PostgreSQL, c.compile)
	if err != nil {
		return err
	}
	filter := c.node.Filter
	for _, arg := range function.Args {
		if filter != nil { // so that no row that is left out can fail
			arg = expr.Call("case", filter, arg)
		}
		c.need(Value{Node: arg})
	}
	template := feeder{args: len(c.Values), keyed: function.Order != nil, filtered: filter != nil}
	if template.keyed {
		c.need(Value{Order: function.Order})
	}
	if filter != nil {
		template.filter = c.need(Value{Node: expr.And(filter, expr.Call("not", expr.Call("is null", filter)))})
	}
	f, err := c.frame()
	c.Type = function.Type
	c.New = func() Compute {
		over := &framed{frame: f, feeder: template, result: function.New()}
		for i := 0; i < len(over.sliders) && function.Folds(); i++ {
			over.sliders[i].states = function.New().(aggregate.Folder)
		}
		return over.compute
	}
	return err
}

// The groups of an accumulator. The rows that a FILTER leaves out go to one that is never read.
const (
	wanted = iota
	unwanted
	firstSuffix
)

// feeder gives rows of a partition to accumulators.
type feeder struct {
	// The values start with so many arguments. If the call is keyed, the next is its sort key.
	args  int
	keyed bool
	// filter is the place of its condition, if it is filtered.
	filter   int
	filtered bool

	groups []uint32
	keys   []rowkey.Part
}

// add gives some rows to a group, or else one each to the groups from that one on.
func (f *feeder) add(to aggregate.Accumulator, p *Partition, rows span, group uint32, oneEach bool) {
	f.groups = slices.Grow(f.groups[:0], rows.len())
	for row := rows.from; row < rows.to; row++ {
		if f.filtered && p.Values[f.filter].Ints[row] == 0 {
			f.groups = append(f.groups, unwanted)
		} else {
			f.groups = append(f.groups, group)
		}
		if oneEach {
			group++
		}
	}
	if f.keyed {
		f.keys = append(f.keys[:0], rowkey.Part{Column: p.Values[f.args]})
	}
	if len(f.groups) > 0 {
		to.Add(f.groups, aggregate.Input{Args: p.Values[:f.args], Keys: f.keys, First: rows.from})
	}
}

// framed computes an aggregate over the frames of one partition after another.
type framed struct {
	frame
	feeder
	result aggregate.Accumulator
	// sliders has one for each span of a frame, if the aggregate is a fold.
	sliders [len(spans{})]slider
}

func (f *framed) compute(ctx context.Context, dst *sdo.Column, p *Partition) error {
	const rowsBetweenChecks = 1024
	var last spans
	for row, frame := range f.each(p) {
		if row%rowsBetweenChecks == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if row > p.From && frame == last {
			dst.AppendFrom(dst, row-1)
			continue
		}
		last = frame
		f.result.Reset()
		f.result.Grow(firstSuffix)
		for i, rows := range frame {
			if s := &f.sliders[i]; s.states == nil {
				f.add(f.result, p, rows, wanted, false)
			} else if rows.len() > 0 {
				s.slide(&f.feeder, p, rows)
				s.addTo(f.result.(aggregate.Folder))
			}
		}
		if err := f.result.Finish(ctx, dst, wanted, wanted+1); err != nil {
			return err
		}
		if len(dst.Bytes)+16*len(dst.Shapes.XY) > maxResults {
			return errTooLarge
		}
	}
	for i := range f.sliders {
		f.sliders[i].rows = span{}
	}
	return nil
}

// maxResults is how many bytes the results of the partitions that are computed together may take.
const maxResults = 256 << 20

var errTooLarge = errors.New("the results of a window function are too large: use a smaller frame or partition")

// slider folds a span that moves forward, in constant time for each row that it passes. The
// span is in two parts. The later has one state, which takes the rows that come in. The
// earlier has a state for each of its suffixes, so that rows can leave.
type slider struct {
	states aggregate.Folder
	rows   span
	// earlier is the rows that have a suffix, of which some may have left.
	earlier span
	one     [1]uint32
}

func (s *slider) slide(f *feeder, p *Partition, to span) {
	if to.from < s.rows.from || to.to < s.rows.to || to.from >= s.rows.to {
		s.restart(span{to.from, to.from})
	}
	if to.from > s.earlier.to {
		s.restart(to)
		f.add(s.states, p, to, firstSuffix, true)
		for group := uint32(firstSuffix + to.len() - 1); group > firstSuffix; group-- {
			s.states.Merge(group-1, group)
		}
	}
	f.add(s.states, p, span{s.rows.to, to.to}, wanted, false)
	s.rows = to
}

// restart makes empty states for a span that is all in the earlier part.
func (s *slider) restart(rows span) {
	s.rows, s.earlier = rows, rows
	s.states.Reset()
	s.states.Grow(firstSuffix + rows.len())
}

// addTo adds the span's rows to the first group of another accumulator.
func (s *slider) addTo(result aggregate.Folder) {
	s.one[0] = wanted
	result.Absorb(s.states, s.one[:])
	if s.rows.from < s.earlier.to {
		s.one[0] = uint32(firstSuffix + s.rows.from - s.earlier.from)
		result.Absorb(s.states, s.one[:])
	}
}
