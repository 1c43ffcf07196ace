package plan

import (
	"iter"
	"slices"
	"time"

	"cartouche/expr"
	"cartouche/index"
	"cartouche/sdo"
)

// Hold is the rows of its input, kept so that several operators can read them, and each with
// a key of its own. Holding features of a layer costs a bit for each.
type Hold struct {
	Input Operator
	// Key is an integer below Held.Keys. It tells the rows apart, and says nothing of their order.
	Key *Column

	// columns and size are set by Settle.
	columns Columns
	size    float64
}

// NewHold returns a hold of an operator's rows.
func NewHold(input Operator) *Hold {
	return &Hold{Input: input, Key: new(Table).Add("key", expr.Type{Type: sdo.Integer})}
}

// Settle says that the input is complete, so that its columns and size are worked out only once.
// Where holds are nested, the paths down to the innermost double with each.
func (h *Hold) Settle() { h.columns, h.size = slices.Clip(h.Columns()), h.Size() }

func (h *Hold) Columns() Columns {
	if h.columns != nil {
		return h.columns
	}
	return h.Input.Columns().With(h.Key)
}

func (h *Hold) Size() float64 {
	if h.columns != nil {
		return h.size
	}
	return h.Input.Size()
}

func (h *Hold) Inputs() []Operator    { return []Operator{h.Input} }
func (h *Hold) Reads(Columns) Columns { return nil }
func (h *Hold) String() string        { return "hold" }

func (h *Hold) Open(r *Run, hints Hints) (Tasks, error) {
	held, err := r.Hold(h, Hints{})
	if err != nil {
		return nil, err
	}
	return held.Tasks(hints), nil
}

// KeyReader finds the keys that rows carry, for one goroutine.
type KeyReader struct {
	cursor Cursor
	keys   []uint32
}

// NewKeyReader returns a reader of the column Key.
func (h *Hold) NewKeyReader() *KeyReader { return &KeyReader{cursor: Cursor{Column: h.Key}} }

// Keys returns each row's key, or sdo.NoRow. They last as long as the rows, and until the next call.
func (k *KeyReader) Keys(rows *Rows) []uint32 {
	values, slots, lasting := k.cursor.Locate(rows)
	if _, areKeys := k.cursor.store.(keyStore); areKeys && lasting {
		return slots
	}
	k.keys = append(k.keys[:0], slots...) // an operator on the way has copied them
	for i, slot := range slots {
		if slot == sdo.NoRow {
			continue
		}
		column, row := values.At(slot)
		k.keys[i] = uint32(column.Ints[row])
		if column.IsNull(row) {
			k.keys[i] = sdo.NoRow
		}
	}
	return k.keys
}

// keyStore has one column, whose values are their slots. It is their number.
type keyStore int

func (n keyStore) Column(int) *sdo.Chunked {
	const shift = 10
	return &sdo.Chunked{Shift: shift, Chunks: make([]*sdo.Column, n>>shift+1), Load: func(chunk int) *sdo.Column {
		keys := make([]int64, 1<<shift)
		for i := range keys {
			keys[i] = int64(chunk<<shift + i)
		}
		return &sdo.Column{Type: sdo.Integer, Ints: keys}
	}}
}

// subset is an operator that gives some of an input's rows, once each, and in their order.
type subset interface{ subsetOf() Operator }

// Held is the rows of an operator, which can be read at random by their keys.
type Held struct {
	// Scan and View are set if the rows are features of a source, whose slots are then the keys.
	Scan *Scan
	View *index.View
	// Keep, unless nil, has the keys that are rows. Otherwise each of the view or the buffer is.
	Keep index.Set

	buffer *Buffer
	// keyed are the parts whose slots are the keys themselves.
	keyed []Part
}

// Hold keeps the rows of any operator, with at least those that matter by the hints. The rows
// of a *Hold are all kept, and only once.
func (r *Run) Hold(op Operator, h Hints) (*Held, error) {
	op = effective(op)
	if hold, ok := op.(*Hold); ok {
		return r.holdOnce(hold)
	}
	h.Limit = nil
	base := op
	for s, ok := base.(subset); ok; s, ok = base.(subset) {
		base = s.subsetOf()
	}
	switch scan, isScan := base.(*Scan); {
	case isScan && op == base:
		start := time.Now()
		view, err := r.View(scan, h)
		if err != nil {
			return nil, err
		}
		r.record(op, view.Len(), start)
		return &Held{Scan: scan, View: view, keyed: []Part{scan.Part(view)}}, nil
	case isScan && scan.Columns().HasAll(r.Needed(op)):
		return r.holdSubset(op, scan, scan.Table, h)
	}
	if hold, ok := base.(*Hold); ok && hold.Columns().HasAll(r.Needed(op)) {
		return r.holdSubset(op, hold, hold.Key.Table, h)
	}
	buffer, err := r.Collect(op, h)
	return &Held{buffer: buffer}, err
}

func (r *Run) holdOnce(hold *Hold) (*Held, error) {
	r.mu.Lock()
	held := r.holds[hold]
	r.mu.Unlock()
	if held != nil {
		return held, nil
	}
	start := time.Now()
	held, err := r.Hold(hold.Input, Hints{})
	if err != nil {
		return nil, err
	}
	own := *held
	own.keyed = append(slices.Clip(own.keyed), Part{Table: hold.Key.Table, Store: keyStore(own.Keys())})
	r.record(hold, own.Len(), start)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holds == nil {
		r.holds = map[*Hold]*Held{}
	}
	r.holds[hold] = &own
	return &own, nil
}

// holdSubset marks the rows of base that op gives. Their keys are the slots of a table.
func (r *Run) holdSubset(op, base Operator, keys *Table, h Hints) (*Held, error) {
	if scan, ok := base.(*Scan); ok {
		r.mu.Lock()
		r.packed = append(r.packed, scan)
		r.mu.Unlock()
	}
	h.AnyOrder = true
	tasks, err := r.Open(op, h)
	if err != nil {
		return nil, err
	}
	all, err := r.Hold(base, Hints{})
	if err != nil {
		return nil, err
	}
	some := *all
	some.Keep = make(index.Set, some.Keys()/64+1)
	return &some, Consume(r, tasks, func(_ int, rows *Rows, yield func([]uint32) error) error {
		return yield(slices.Clone(rows.Part(keys).Slots))
	}, func(kept []uint32) error {
		for _, key := range kept {
			some.Keep.Add(key)
		}
		return nil
	})
}

// Keys returns a bound on the keys.
func (h *Held) Keys() int {
	if h.View != nil {
		return h.View.Slots()
	}
	return h.buffer.N
}

// Len returns the number of rows.
func (h *Held) Len() int {
	switch {
	case h.Keep != nil:
		return h.Keep.Len()
	case h.View != nil:
		return h.View.Len()
	}
	return h.buffer.N
}

// Attach gives an assembly's rows the parts of the held rows with these keys, or nulls for
// sdo.NoRow. The keys must last as long as the rows.
func (h *Held) Attach(to *Assembly, keys []uint32) {
	if h.buffer != nil {
		to.AddPicked(h.buffer.Parts, keys)
	}
	for _, part := range h.keyed {
		part.Slots = keys
		to.Parts = append(to.Parts, part)
	}
}

// Order yields the keys in the order of the rows, or in any if the hints allow, for a task at a time.
func (h *Held) Order(hints Hints) iter.Seq[[]uint32] {
	if h.View != nil {
		return h.Scan.slots(h.View, h.Keep, hints)
	}
	size := BatchRows
	if hints.Costly {
		size = min(max(h.buffer.N/64, 1), costlyRows)
	}
	return func(yield func([]uint32) bool) {
		for some := range spans(h.buffer.N, size) {
			keys := make([]uint32, 0, some.to-some.from)
			for key := uint32(some.from); key < uint32(some.to); key++ {
				if h.Keep == nil || h.Keep.Has(key) {
					keys = append(keys, key)
				}
			}
			if len(keys) > 0 && !yield(keys) {
				return
			}
		}
	}
}

// HeldStep is a Step that is also given the keys of its rows.
type HeldStep func(keys []uint32, rows *Rows, yield Yield) error

// Map returns tasks that pass the held rows and their keys to a step, of which each worker starts its own.
func (h *Held) Map(hints Hints, start func() HeldStep) Tasks {
	type state struct {
		Assembly
		step HeldStep
		room []uint32
	}
	states := Local(func() *state { return &state{step: start()} })
	size := BatchRows
	if hints.AnyOrder && h.View != nil && h.Keep == nil {
		size = index.BlockRows // whose values need no copying
	}
	do := func(worker int, all []uint32, yield Yield) error {
		s := states(worker)
		for keys := range slices.Chunk(all, size) {
			s.Start(len(keys))
			h.Attach(&s.Assembly, keys)
			if err := s.step(keys, &s.Rows, yield); err != nil {
				return err
			}
		}
		return nil
	}
	if h.View == nil || h.Scan.wholeBlocks(h.View, h.Keep, hints) == 0 {
		return TasksOf(h.Order(hints), do)
	}
	all := spans(h.View.Blocks(), h.Scan.wholeBlocks(h.View, h.Keep, hints))
	return TasksOf(all, func(worker int, blocks span, yield Yield) error {
		s := states(worker)
		s.room = slotsOfBlocks(s.room, h.View, h.Keep, blocks)
		return do(worker, s.room, yield)
	})
}

// Tasks gives the held rows.
func (h *Held) Tasks(hints Hints) Tasks {
	return h.Map(hints, func() HeldStep {
		return func(_ []uint32, rows *Rows, yield Yield) error { return yield(rows) }
	})
}
