package planner

import (
	"cartouche/expr"
	"cartouche/internal/rowkey"
	"cartouche/query/plan"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
)

// No store keeps statistics, so the shares of rows that conditions leave are guesses.
const (
	equalShare = 0.05
	otherShare = 0.33
)

func selectivity(condition *expr.Node) float64 {
	switch {
	case condition.IsCall("=", "is", "is null"):
		return equalShare
	case condition.IsCall("<>"):
		return 1 - equalShare
	case condition.IsCall("in"):
		return min(equalShare*float64(len(condition.Args)-1), 0.5)
	case condition.IsCall("not"):
		return 1 - selectivity(condition.Args[0])
	}
	return otherShare
}

// thinned returns the estimates of a stream that keeps a share of its rows.
func (s stream) thinned(share float64) stream {
	s.rows, s.share = max(s.rows*share, 1), s.share*share
	return s
}

// matched guesses the pairs of two streams in which a row of the larger table has about one match.
func matched(a, b stream) float64 { return max(a.rows*b.share, b.rows*a.share) }

// field is the one of a source that a variable is.
type field struct {
	source sdo.Source
	place  int
	// values is 0 until it has been sampled.
	values float64
}

// sampleRows is how many of a source's first rows stand for all.
const sampleRows = 2048

// distinctValues guesses how many values an expression has, from a sample if it is a source's
// field. It returns 0 if there are too many to tell.
func (p *Planner) distinctValues(n *expr.Node) float64 {
	v := logical.VariableOf(n)
	f := p.fields[v]
	switch {
	case p.typeOf(n).Type == sdo.Boolean:
		return 2
	case f.source == nil || v.Type.IsGeometry():
		return 0
	case f.values == 0:
		f.values = p.sample(f)
		p.fields[v] = f
	}
	if f.values > sampleRows/4 {
		return 0
	}
	return f.values
}

func (p *Planner) sample(f field) float64 {
	scan := must(plan.NewScan(f.source))
	first := &plan.Plan{Root: &plan.Limit{Input: scan, Count: new(int64(sampleRows))}, Columns: scan.Columns()[f.place:][:1]}
	seen := map[string]bool{}
	check(first.Each(p.Context, func(batch *sdo.Batch) error {
		for row := range batch.Len() {
			seen[string(rowkey.Append(nil, []rowkey.Part{{Column: &batch.Columns[0]}}, row))] = true
		}
		return nil
	}))
	return float64(max(len(seen), 1))
}
