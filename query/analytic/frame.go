package analytic

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"sort"

	"cartouche/expr"
	"cartouche/sdo"
)

// farthest is more rows than a partition has.
const farthest = math.MaxInt32

// span is the rows from from up to, but not including, to.
type span struct{ from, to int }

func (s span) len() int { return max(s.to-s.from, 0) }

// spans are the rows of one frame, in order. Only EXCLUDE makes more than one.
type spans [3]span

func (s *spans) len() int { return s[0].len() + s[1].len() + s[2].len() }

// nth returns a row, counting from 1, or sdo.NoRow.
func (s *spans) nth(n int64) uint32 {
	for _, one := range s {
		if n > 0 && n <= int64(one.len()) {
			return uint32(one.from + int(n) - 1)
		}
		n -= int64(one.len())
	}
	return sdo.NoRow
}

// frame says which rows a function sees from each row.
type frame struct {
	start, end bound
	exclude    string
	needsPeers bool
}

// bound is one end of a frame.
type bound struct {
	unit unit
	// offset is how many rows or groups it is after the current one.
	offset int64
	// For byValue, keys is the place of the rows' sort keys among the values, and that of the bound's is next.
	keys int
}

type unit uint8

const (
	byRows unit = iota
	byGroups
	byValue
)

// frame settles the frame of the call.
func (c *call) frame() (f frame, err error) {
	written := expr.Frame{Mode: "range", Start: expr.Bound{Side: -1}}
	if c.node.Over != nil && c.node.Over.Frame != nil {
		written = *c.node.Over.Frame
	}
	if written.Mode == "groups" && c.order == nil {
		return f, c.node.Errorf("a frame of GROUPS needs ORDER BY")
	}
	if f.start, err = c.bound(written.Mode, written.Start); err != nil {
		return f, err
	}
	f.end, err = c.bound(written.Mode, written.End)
	f.exclude = written.Exclude
	f.needsPeers = f.start.unit == byGroups || f.end.unit == byGroups || f.exclude == "group" || f.exclude == "ties"
	c.NeedsPeers = f.needsPeers
	return f, err
}

func (c *call) bound(mode string, written expr.Bound) (b bound, err error) {
	switch {
	case written.Offset == nil && written.Side != 0:
		return bound{offset: int64(written.Side) * farthest}, nil
	case written.Offset != nil && mode == "range":
		return c.valueBound(written)
	case mode != "rows":
		b.unit = byGroups
	}
	if written.Offset == nil {
		return b, nil
	}
	offset, err := c.constant(written.Offset, expr.Cast(written.Offset, integerType))
	if err == nil && offset < 0 {
		err = errNegative(written.Offset)
	}
	b.offset = int64(written.Side) * min(offset, farthest)
	return b, err
}

func errNegative(offset *expr.Node) error {
	return offset.Errorf("a frame's offset cannot be negative")
}

// constant returns the integer or truth that is computed of an offset.
func (c *call) constant(offset, computed *expr.Node) (int64, error) {
	e, err := c.compile(computed)
	if err != nil {
		return 0, err
	}
	value, isConstant := e.Constant()
	if !isConstant || value.IsNull(0) {
		return 0, offset.Errorf("a frame's offset must be a constant that is not null")
	}
	return value.Ints[0], nil
}

// valueBound settles a bound of RANGE with an offset.
func (c *call) valueBound(written expr.Bound) (bound, error) {
	if len(c.order) != 1 {
		return bound{}, written.Offset.Errorf("RANGE with an offset needs just one value in ORDER BY")
	}
	item, offset, sign := c.order[0], written.Offset, "+"
	if written.Side < 0 != item.Descending {
		sign = "-"
	}
	value, errValue := c.compile(item.Node)
	distance, err := c.compile(offset)
	if err = cmp.Or(errValue, err); err != nil {
		return bound{}, err
	}
	switch t := value.Type(); {
	case t.IsTime() || t.Class == expr.ClassInterval:
		offset = expr.Cast(offset, expr.IntervalType)
	case !t.IsNumber() || t.Class == expr.ClassTime:
		return bound{}, offset.Errorf("RANGE with an offset needs rows in the order of a number, a date or an interval, not of %s", t)
	case distance.Type() != distance.Type().Settled():
		offset = expr.Cast(offset, t)
	case t.Class == expr.ClassInt4:
		item.Node = expr.Cast(item.Node, integerType)
	}
	negative, err := c.constant(written.Offset, expr.Call("<", offset, expr.Call("-", offset, offset)))
	if err != nil {
		return bound{}, err
	}
	if negative != 0 {
		return bound{}, errNegative(written.Offset)
	}
	moved := item
	moved.Node = expr.Call(sign, item.Node, offset)
	e, err := c.compile(moved.Node)
	if err != nil {
		return bound{}, err
	}
	item.Node = expr.Cast(item.Node, e.Type())
	b := bound{unit: byValue, keys: c.need(Value{Order: []expr.Item{item}})}
	c.need(Value{Order: []expr.Item{moved}})
	return b, nil
}

// at returns the first row of the frame if past is 0, and the first after it if past is 1.
func (b *bound) at(p *Partition, row, group, past int) int {
	switch b.unit {
	case byRows:
		return int(min(max(int64(row+past)+b.offset, int64(p.From)), int64(p.To)))
	case byGroups:
		return p.Peers[min(max(int64(group+past)+b.offset, 0), int64(len(p.Peers)-1))]
	}
	keys, limit := p.Values[b.keys], p.Values[b.keys+1].BytesAt(row)
	return p.From + sort.Search(p.To-p.From, func(i int) bool { return bytes.Compare(keys.BytesAt(p.From+i), limit) >= past })
}

// each yields the frame of each row of a partition.
func (f *frame) each(p *Partition) iter.Seq2[int, spans] {
	return func(yield func(int, spans) bool) {
		group := 0
		for row := p.From; row < p.To; row++ {
			if f.needsPeers && row == p.Peers[group+1] {
				group++
			}
			whole := span{f.start.at(p, row, group, 0), f.end.at(p, row, group, 1)}
			if !yield(row, f.without(whole, p, row, group)) {
				return
			}
		}
	}
}

// without takes the rows that are excluded from a frame.
func (f *frame) without(whole span, p *Partition, row, group int) spans {
	if f.exclude == "" {
		return spans{whole}
	}
	gap := span{row, row + 1}
	if f.exclude != "current row" {
		gap = span{p.Peers[group], p.Peers[group+1]}
	}
	rest := spans{{whole.from, min(whole.to, gap.from)}, {}, {max(whole.from, gap.to), whole.to}}
	if f.exclude == "ties" {
		rest[1] = span{max(whole.from, row), min(whole.to, row+1)}
	}
	return rest
}
