package planner

import (
	"math"
	"slices"

	"cartouche/expr"
	"cartouche/index"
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

// origin is a value in terms of the fields of one source. Its scan is nil if the value has no such form.
type origin struct {
	scan  *logical.Scan
	value *expr.Node
}

func (p *Planner) originOf(n *expr.Node) (o origin) {
	var bindings []logical.Binding
	for _, v := range logical.Reads(n) {
		own := p.origins[v]
		if own.scan == nil || o.scan != nil && own.scan != o.scan {
			return origin{}
		}
		o.scan, bindings = own.scan, append(bindings, logical.Binding{Variable: v, Value: own.value})
	}
	if o.value = substituted(n, bindings); o.value == nil {
		return origin{}
	}
	return o
}

// summaryOf returns that of the stored geometry that an expression is, or is a cast of. It returns nil for any other.
func (p *Planner) summaryOf(shape *expr.Node) *sdo.Summary {
	o := p.originOf(shape)
	if o.scan == nil {
		return nil
	}
	source, stored := o.scan.Source.(index.Source)
	if v := logical.VariableOf(withoutCasts(o.value)); !stored || v == nil || v.Type.Type != sdo.Shape {
		return nil
	}
	return new(must(source.Summary(p.Context)))
}

const metresInDegree = 111_000

// shareWithin guesses the share of all pairs that a test's distance admits, as if a side were spread
// evenly over its extent. It returns 0 if it cannot tell.
func (p *Planner) shareWithin(t spatialTest) float64 {
	distance, constant := p.constantDistance(t)
	if !constant {
		return 0
	}
	if !t.planar && p.typeOf(t.a).CRS.InDegrees() {
		distance /= metresInDegree
	}
	area := 0.0
	for _, shape := range []*expr.Node{t.a, t.b} {
		if summary := p.summaryOf(shape); summary != nil && summary.Extent != nil {
			box := summary.Box()
			area = max(area, (box.MaxX-box.MinX)*(box.MaxY-box.MinY))
		}
	}
	if area == 0 {
		return 0
	}
	return min(math.Pi*distance*distance/area, 1)
}

// sampleRows is how many of a source's first rows stand for all.
const sampleRows = 2048

// sample is about how many values an origin has.
type sample struct {
	origin
	values float64
}

// distinctValues guesses how many values an expression has. It returns 0 if it cannot tell.
func (p *Planner) distinctValues(n *expr.Node) float64 {
	o, t := p.originOf(n), p.typeOf(n)
	switch {
	case t.Type == sdo.Boolean:
		return 2
	case o.scan == nil || t.IsGeometry():
		return 0
	}
	i := slices.IndexFunc(p.samples, func(s sample) bool { return s.scan == o.scan && s.value.Equal(o.value) })
	if i < 0 {
		i, p.samples = len(p.samples), append(p.samples, sample{o, p.sample(o)})
	}
	return p.samples[i].values
}

// sample is Chao's estimate: the more values come just once, and the fewer twice, the more are still unseen.
func (p *Planner) sample(o origin) float64 {
	all := p.scan(o.scan)
	first := &plan.Project{Input: &plan.Limit{Input: all.op, Count: new(int64(sampleRows))}}
	values := &plan.Plan{Columns: plan.Columns{first.Add("value", p.compile(all, o.value))}, Root: first, Memory: p.Memory}
	seen := map[string]int{}
	err := values.Each(p.Context, func(batch *sdo.Batch) error {
		for row := range batch.Len() {
			seen[string(rowkey.Append(nil, []rowkey.Part{{Column: &batch.Columns[0]}}, row))]++
		}
		return nil
	})
	if err != nil { // perhaps of a row that the query never comes to
		return 0
	}
	var times [3]float64
	for _, count := range seen {
		if count < len(times) {
			times[count]++
		}
	}
	return min(max(float64(len(seen))+times[1]*(times[1]-1)/(2*times[2]+2), 1), all.rows)
}
