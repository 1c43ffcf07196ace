package aggregate

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"cartouche/internal/extsort"
	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// Whole appends the one result of a group, given the arguments of all its rows in
// order. It may change them. It is called for a group with no rows too.
type Whole func(ctx context.Context, dst *sdo.Column, args []*sdo.Column) error

// collector is the Accumulator of an aggregate that needs all of a group's rows at
// once. It logs a record for each row: its length, the length of its key, the key, and
// the arguments. A group's state is its records, in any order.
type collector struct {
	types []sdo.Type
	order ordering
	// distinct drops the rows whose arguments an earlier row had.
	distinct bool
	// keepsNulls is false if rows whose first argument is null are passed over.
	keepsNulls bool
	whole      Whole
	// stored returns the values that slots stand for, and values keeps them.
	stored func() *sdo.Chunked
	values *sdo.Chunked

	log     []byte
	entries []entry
	// sizes has how many bytes of the log each group has.
	sizes []int

	seen    rowkey.Table
	lookups rowkey.Scratch
	groups  sdo.Column

	// byGroup is the log with a row for each group, once Finish has needed it.
	byGroup sdo.Column
	records [][]byte
	items   []extsort.Item
	args    []*sdo.Column
	scratch sdo.Geometry
}

// entry is a stretch of the log that belongs to one group.
type entry struct{ group, size uint32 }

func (c *collector) Grow(groups int) {
	c.sizes = append(c.sizes, make([]int, max(0, groups-len(c.sizes)))...)
}

func (c *collector) Add(groups []uint32, in Input) {
	c.order.bind(in)
	args := in.Args[:len(c.types)]
	if c.distinct && in.First == 0 { // to spare memory: Finish would drop the others too
		for _, i := range c.unseen(groups, args) {
			c.addRow(groups[i], in, int(i))
		}
		return
	}
	for i, group := range groups {
		c.addRow(group, in, i)
	}
}

// unseen returns the rows whose arguments are new to their groups.
func (c *collector) unseen(groups []uint32, args []*sdo.Column) []uint32 {
	c.groups = sdo.Column{Type: sdo.Integer, Ints: c.groups.Ints[:0]}
	for _, group := range groups {
		c.groups.AppendInt(int64(group))
	}
	c.seen.Insert(&c.lookups, append(slices.Clip(args), &c.groups), len(groups))
	return c.lookups.Fresh
}

func (c *collector) addRow(group uint32, in Input, i int) {
	row := in.First + i
	if in.Slots != nil && in.Slots[row] == sdo.NoRow || in.Slots == nil && !c.keepsNulls && in.Args[0].IsNull(row) {
		return
	}
	start, log := len(c.log), c.log
	if cap(log)-start < 256 {
		log = slices.Grow(log, start+256) // doubling, where append adds a quarter
	}
	log = c.order.appendKey(binary.LittleEndian.AppendUint64(log, 0), in, i)
	binary.LittleEndian.PutUint32(log[start+4:], uint32(len(log)-start-8))
	args := in.Args[:len(c.types)]
	if in.Slots != nil {
		log, args = binary.LittleEndian.AppendUint32(append(log, tagSlot), in.Slots[row]), args[1:]
	}
	for _, arg := range args {
		log = appendValue(log, arg, row)
	}
	binary.LittleEndian.PutUint32(log[start:], uint32(len(log)-start-4))
	c.log = log
	c.note(group, len(log)-start)
}

func (c *collector) note(group uint32, size int) {
	c.sizes[group] += size
	if last := len(c.entries) - 1; last >= 0 && c.entries[last].group == group {
		c.entries[last].size += uint32(size)
		return
	}
	if len(c.entries) == cap(c.entries) {
		c.entries = slices.Grow(c.entries, len(c.entries)+1)
	}
	c.entries = append(c.entries, entry{group, uint32(size)})
}

func (c *collector) Save(dst *sdo.Column) {
	next, end := make([]uint32, len(c.sizes)), len(dst.Bytes)
	dst.Grow(len(c.sizes))
	for group, size := range c.sizes {
		next[group] = uint32(end)
		end += size
		dst.Ends = append(dst.Ends, uint32(end))
	}
	dst.Bytes = slices.Grow(dst.Bytes, len(c.log))[:end]
	rest := c.log
	for _, e := range c.entries {
		copy(dst.Bytes[next[e.group]:], rest[:e.size])
		next[e.group] += e.size
		rest = rest[e.size:]
	}
}

func (c *collector) Load(groups []uint32, states *sdo.Column) {
	c.log = slices.Grow(c.log, len(states.Bytes))
	for row, group := range groups {
		c.log = append(c.log, states.BytesAt(row)...)
		c.note(group, len(states.BytesAt(row)))
	}
}

func (c *collector) Size() int {
	return cap(c.log) + 8*(cap(c.entries)+cap(c.sizes)) + c.seen.Size()
}

func (c *collector) Reset() {
	c.log, c.entries, c.sizes, c.seen = c.log[:0], c.entries[:0], c.sizes[:0], rowkey.Table{}
	c.byGroup.Reset()
}

func (c *collector) Finish(ctx context.Context, dst *sdo.Column, first, end uint32) error {
	if len(c.byGroup.Bytes) != len(c.log) || len(c.byGroup.Ends) != len(c.sizes) {
		c.byGroup.Reset()
		c.Save(&c.byGroup)
	}
	for len(c.args) < len(c.types) {
		c.args = append(c.args, &sdo.Column{Type: c.types[len(c.args)]})
	}
	for group := first; group < end; group++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		c.decode(c.byGroup.BytesAt(int(group)))
		if err := c.whole(ctx, dst, c.args); err != nil {
			return err
		}
	}
	return nil
}

// decode makes args of the records of a group.
func (c *collector) decode(state []byte) {
	c.records = c.records[:0]
	for len(state) > 0 {
		var record []byte
		record, state = cutSized(state)
		c.records = append(c.records, record)
	}
	c.items = sortByKey(c.items, len(c.records), func(i uint32) []byte {
		key, _ := cutSized(c.records[i])
		return key
	})
	for _, arg := range c.args {
		arg.Reset()
	}
	var last []byte
	for _, item := range c.items {
		key, values := cutSized(c.records[item.Row])
		key = key[:len(key)-8] // less the position
		if c.distinct && last != nil && bytes.Equal(key, last) {
			continue
		}
		last = key
		c.readArgs(values)
	}
}

func (c *collector) readArgs(values []byte) {
	args := c.args
	if values[0] == tagSlot {
		if c.values == nil {
			c.values = c.stored()
		}
		column, row := c.values.At(binary.LittleEndian.Uint32(values[1:]))
		if column.IsNull(row) {
			return
		}
		args[0].AppendFrom(column, row)
		args, values = args[1:], values[5:]
	}
	for _, arg := range args {
		values = readValue(arg, values, &c.scratch)
	}
}

// sortByKey returns the numbers below n in the order of their keys, in the memory of items.
func sortByKey(items []extsort.Item, n int, keyOf func(uint32) []byte) []extsort.Item {
	items = slices.Grow(items[:0], n)
	for i := range uint32(n) {
		var head [8]byte
		copy(head[:], keyOf(i))
		items = append(items, extsort.Item{Key: binary.BigEndian.Uint64(head[:]), Row: i})
	}
	extsort.Radix(items)
	for from, to := 0, 0; from < n; from = to {
		for to < n && items[to].Key == items[from].Key {
			to++
		}
		if to-from > 1 {
			slices.SortStableFunc(items[from:to], func(a, b extsort.Item) int { return bytes.Compare(keyOf(a.Row), keyOf(b.Row)) })
		}
	}
	return items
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
