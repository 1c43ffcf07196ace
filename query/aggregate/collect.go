package aggregate

import (
	"cmp"
	"context"
	"slices"

	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// Whole appends the one result of a group, given the arguments of all its rows in
// order. It may change them. It is called for a group with no rows too.
type Whole func(ctx context.Context, dst *sdo.Column, args []*sdo.Column) error

// collector is the Accumulator of an aggregate that needs all of a group's rows at once. It keeps
// the rows as they come, and sorts them when it is finished.
type collector struct {
	*Function
	compute Whole

	// The rows: their groups, arguments, sort keys and positions. If stored is set, slots has the arguments.
	groups, positions sdo.Column
	args              []*sdo.Column
	keys              []rowkey.Part
	stored            *sdo.Chunked
	slots             []uint32

	sorter rowkey.Sorter
	parts  []rowkey.Part
	rows   []uint32
	// picked has the arguments of one group.
	picked []*sdo.Column
}

func newCollector(f *Function) *collector {
	c := &collector{Function: f, compute: f.whole()}
	c.groups.Type, c.positions.Type = sdo.Integer, sdo.Integer
	for _, t := range f.types {
		c.args, c.picked = append(c.args, &sdo.Column{Type: t}), append(c.picked, &sdo.Column{Type: t})
	}
	return c
}

func (c *collector) Grow(int) {}

func (c *collector) Add(groups []uint32, in Input) {
	from, to := in.First, in.First+len(groups)
	c.groups.Grow(len(groups))
	for _, group := range groups {
		c.groups.AppendInt(int64(group))
	}
	if in.Positions != nil {
		c.positions.AppendRun(&sdo.Column{Ints: in.Positions}, from, to)
	}
	for i, key := range in.Keys {
		if i == len(c.keys) {
			c.keys = append(c.keys, rowkey.Part{Column: &sdo.Column{Type: key.Type}, Descending: key.Descending, NullsFirst: key.NullsFirst})
		}
		c.keys[i].AppendRun(key.Column, from, to)
	}
	if in.Stored != nil {
		c.stored, c.slots = in.Stored, append(c.slots, in.Slots[from:to]...)
		return
	}
	for i, arg := range c.args {
		arg.AppendRun(in.Args[i], from, to)
	}
}

func (c *collector) Size() int {
	held := sdo.Batch{Columns: []sdo.Column{c.groups, c.positions}}
	for _, arg := range c.args {
		held.Columns = append(held.Columns, *arg)
	}
	for _, key := range c.keys {
		held.Columns = append(held.Columns, *key.Column)
	}
	return held.Size() + 4*len(c.slots)
}

func (c *collector) Reset() {
	c.stored, c.slots = nil, c.slots[:0]
	c.groups.Reset()
	c.positions.Reset()
	for _, arg := range c.args {
		arg.Reset()
	}
	for _, key := range c.keys {
		key.Reset()
	}
}

func (c *collector) Finish(ctx context.Context, dst *sdo.Column, first, end uint32) error {
	var order ordering
	if c.distinct {
		order.byArgs = len(c.args)
	}
	c.parts = order.appendParts(append(c.parts[:0], rowkey.Part{Column: &c.groups}), c.keys, c.args)
	ranked := len(c.parts)
	if c.positions.Len() > 0 {
		c.parts = append(c.parts, rowkey.Part{Column: &c.positions})
	}
	c.sorter.Sort(c.parts, c.groups.Len())
	sorted, at := c.sorter.Rows, 0
	for group := int64(first); group < int64(end); group++ {
		c.rows = c.rows[:0]
		for ; at < len(sorted) && c.groups.Ints[sorted[at]] <= group; at++ {
			repeats := c.distinct && int(c.sorter.Shared[at]) >= ranked
			if row := sorted[at]; c.groups.Ints[row] == group && !repeats && (c.keepsNulls || !c.isNull(row)) {
				c.rows = append(c.rows, row)
			}
		}
		c.pick()
		if err := cmp.Or(ctx.Err(), c.compute(ctx, dst, c.picked)); err != nil {
			return err
		}
	}
	return nil
}

// isNull reports whether a row's first argument is.
func (c *collector) isNull(row uint32) bool {
	if c.stored == nil {
		return c.args[0].IsNull(int(row))
	}
	if c.slots[row] == sdo.NoRow {
		return true
	}
	column, place := c.stored.At(c.slots[row])
	return column.IsNull(place)
}

// pick copies the arguments of the rows of one group.
func (c *collector) pick() {
	for i, arg := range c.picked {
		arg.Reset()
		if c.stored == nil {
			arg.Pick(c.args[i], c.rows)
			continue
		}
		for k, row := range c.rows {
			c.rows[k] = c.slots[row]
		}
		arg.Gather(c.stored, c.rows)
	}
}

// folding returns a Whole that passes the rows of a group to an accumulator.
func folding(inner Accumulator) Whole {
	var zeros []uint32
	return func(ctx context.Context, dst *sdo.Column, args []*sdo.Column) error {
		n := args[0].Len()
		zeros = slices.Grow(zeros[:0], n)[:n]
		inner.Reset()
		inner.Grow(1)
		inner.Add(zeros, Input{Args: args})
		return inner.Finish(ctx, dst, 0, 1)
	}
}
