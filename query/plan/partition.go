package plan

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"cartouche/expr"
	"cartouche/internal/extsort"
	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// Partitions divides rows by some keys, and puts each part in an order. With no order, a
// part's rows stay in that of the input. The parts come in the order of their keys.
type Partitions struct {
	keys  []*Expr
	order *Order
}

// Partitions compiles PARTITION BY and ORDER BY, of which either may be empty.
func (s Scope) Partitions(keys []*expr.Node, order []expr.Item) (_ *Partitions, err error) {
	p := &Partitions{keys: make([]*Expr, len(keys))}
	for i, key := range keys {
		if p.keys[i], _, err = s.identity(key); err != nil {
			return nil, err
		}
	}
	p.order, err = s.Order(order)
	return p, err
}

func (p *Partitions) inputs() Columns { return InputsOf(p.keys...).With(p.order.Inputs()...) }

func (p *Partitions) String() (text string) {
	if len(p.keys) > 0 {
		text = " for each " + listed(p.keys)
	}
	if p.order != nil {
		text += " in order of " + p.order.String()
	}
	return text
}

// A row's sort key is that of its partition, then that of its order, and then the length
// of the first, in as few bytes as will do: one below longKey, and else four and longKey.
const longKey = math.MaxUint8

func (p *Partitions) newKeyer(r *Run) keyer {
	values := p.keys
	if p.order != nil {
		values = slices.Concat(values, p.order.values)
	}
	evaluator := r.NewEvaluator(values...)
	var columns []*sdo.Column
	var parts []rowkey.Part
	var data []byte
	return func(rows *Rows, yield func(*Rows, sdo.Column) error) error {
		return evaluator.Each(rows, func(piece *Rows, values []sdo.Column) error {
			columns = pointers(columns[:0], values[:len(p.keys)])
			parts = p.order.bind(rowkey.Ascending(parts[:0], columns), values[len(p.keys):])
			ends := make([]uint32, piece.N)
			data = data[:0]
			for row := range ends {
				start := len(data)
				data = rowkey.Append(data, parts[:len(p.keys)], row)
				length := len(data) - start
				data = rowkey.Append(data, parts[len(p.keys):], row)
				if length >= longKey {
					data = binary.BigEndian.AppendUint32(data, uint32(length))
				}
				data = append(data, byte(min(length, longKey)))
				ends[row] = uint32(len(data))
			}
			return yield(piece, sdo.Column{Type: sdo.Binary, Bytes: slices.Clone(data), Ends: ends})
		})
	}
}

// partitionOf returns the start of a sort key that the rows of a partition share.
func partitionOf(key []byte) []byte {
	length := uint32(key[len(key)-1])
	if length == longKey {
		length = binary.BigEndian.Uint32(key[len(key)-5:])
	}
	return key[:length]
}

// partitioned is the rows of some whole partitions, in order.
type partitioned struct {
	*Rows
	// starts has the first row of each partition, and then N. If they are wanted, peers has
	// the same for the runs of rows that tie in the order.
	starts, peers []int
}

// partitionStep makes rows of whole partitions, for one goroutine.
type partitionStep func(p *partitioned, yield Yield) error

// open sorts an input, and returns tasks that pass its partitions to a step, of which each
// worker starts its own. The steps give the rows of the operator self.
func (p *Partitions) open(r *Run, self, input Operator, h Hints, wantsPeers bool, start func() partitionStep) (Tasks, error) {
	tasks, err := r.Open(input, Hints{AnyOrder: p.order != nil})
	if err != nil {
		return nil, err
	}
	needed := r.Needed(self)
	sorted, err := r.sortRows(tasks, input.Columns().Among(needed.With(self.Reads(needed)...)), func() keyer { return p.newKeyer(r) }, nil)
	if err != nil {
		return nil, err
	}
	type state struct {
		*picker
		partitioned
		keys sdo.Column
		step partitionStep
	}
	states := Local(func() *state {
		return &state{picker: sorted.newPicker(), keys: sdo.Column{Type: sdo.Binary}, step: start()}
	})
	tasks = sorted.tasks(extsort.Cut{Rows: BatchRows, Group: partitionOf}, func(worker int, piece extsort.Piece, yield Yield) error {
		s := states(worker)
		s.Rows = s.rowsOf(piece)
		s.divide(piece, &s.keys, wantsPeers)
		return s.step(&s.partitioned, yield)
	})
	if len(p.keys) == 0 || h.Costly {
		tasks = r.spread(tasks, needed, h)
	}
	return tasks, nil
}

// divide finds where partitions and peers start. It reads the keys into scratch, a batch at a time.
func (p *partitioned) divide(piece extsort.Piece, scratch *sdo.Column, wantsPeers bool) {
	p.starts, p.peers = append(p.starts[:0], 0), append(p.peers[:0], 0)
	for some := range spans(p.N-1, BatchRows) {
		scratch.Reset()
		piece.Slice(some.from, some.to+1).Gather(scratch, sortedKey)
		last := scratch.BytesAt(0)
		partition := partitionOf(last)
		for i := 1; i <= some.to-some.from; i++ {
			key := scratch.BytesAt(i)
			if !bytes.HasPrefix(key, partition) {
				p.starts, partition = append(p.starts, some.from+i), partitionOf(key)
			}
			if wantsPeers && !bytes.Equal(key, last) {
				p.peers = append(p.peers, some.from+i)
			}
			last = key
		}
	}
	p.starts, p.peers = append(p.starts, p.N), append(p.peers, p.N)
}

// Top is a run of the rows of each partition, as in DISTINCT ON and a LIMIT for each outer row.
type Top struct {
	Input         Operator
	By            *Partitions
	Offset, Count int64
}

func (t *Top) Columns() Columns      { return t.Input.Columns() }
func (t *Top) Inputs() []Operator    { return []Operator{t.Input} }
func (t *Top) Reads(Columns) Columns { return t.By.inputs() }
func (t *Top) String() string        { return fmt.Sprintf("limit %d offset %d%s", t.Count, t.Offset, t.By) }

// Size guesses that a partition has ten rows.
func (t *Top) Size() float64 { return math.Ceil(t.Input.Size() * min(float64(t.Count)/10, 1)) }

func (t *Top) Open(r *Run, h Hints) (Tasks, error) {
	return t.By.open(r, t, t.Input, h, false, func() partitionStep {
		var kept Assembly
		var places []uint32
		return func(p *partitioned, yield Yield) error {
			places = places[:0]
			for i, end := range p.starts[1:] {
				first := p.starts[i] + int(min(t.Offset, int64(end-p.starts[i])))
				for row := range int(min(t.Count, int64(end-first))) {
					places = append(places, uint32(first+row))
				}
			}
			return inBatches(kept.Pick(p.Rows, places), yield)
		}
	})
}

// inBatches passes on any number of rows, a batch at a time.
func inBatches(rows *Rows, yield Yield) error {
	for some := range spans(rows.N, 2*BatchRows) {
		if err := yield(rows.Slice(some.from, some.to)); err != nil {
			return err
		}
	}
	return nil
}
