package plan

import (
	"fmt"
	"math"
	"slices"

	"cartouche/expr"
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

// inputs returns the columns of an operator that it takes to divide its rows.
func (p *Partitions) inputs(of Operator) Columns {
	return positionsIn(of, true).with(InputsOf(p.keys...).With(p.order.Inputs()...))
}

func (p *Partitions) String() (text string) {
	if len(p.keys) > 0 {
		text = " for each " + listed(p.keys)
	}
	if p.order != nil {
		text += " in order of " + p.order.String()
	}
	return text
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

// open sorts an input, and returns tasks that pass its partitions to a step, of which each worker
// starts its own. The steps read some columns, and give the rows of the operator self.
func (p *Partitions) open(r *Run, self Operator, reads Columns, h Hints, wantsPeers bool, start func() partitionStep) (Tasks, error) {
	input, needed := self.Inputs()[0], r.Needed(self)
	sort := rowSort{
		keys: p.keys, directions: make([]rowkey.Part, len(p.keys)), positions: positionsIn(input, true),
		columns: input.Columns().Among(needed.With(reads...)), together: len(p.keys),
	}
	if p.order != nil {
		sort.keys, sort.directions = slices.Concat(p.keys, p.order.values), append(sort.directions, p.order.parts...)
	}
	tasks, err := r.Open(input, Hints{AnyOrder: p.order != nil || sort.positions.anyOrder()})
	if err != nil {
		return nil, err
	}
	if len(p.keys) == 0 {
		tasks, err = sort.asOnePartition(r, tasks, wantsPeers, start())
		return r.spread(tasks, needed, h), err
	}
	tasks, err = sort.run(r, tasks, h, func() func(sortedPiece, Yield) error {
		var whole partitioned
		step := start()
		return func(piece sortedPiece, yield Yield) error {
			whole.Rows, whole.starts = piece.Rows, piece.order.starts(whole.starts[:0], len(p.keys))
			if wantsPeers {
				whole.peers = piece.order.starts(whole.peers[:0], len(sort.keys))
			}
			return step(&whole, yield)
		}
	})
	if h.Costly { // since one partition may have most of the rows
		tasks = r.spread(tasks, needed, h)
	}
	return tasks, err
}

// asOnePartition sorts rows on all cores, and returns the task that passes them all to a step.
func (s rowSort) asOnePartition(r *Run, tasks Tasks, wantsPeers bool, step partitionStep) (Tasks, error) {
	if wantsPeers {
		s.together = len(s.keys)
	}
	// A row that starts a run of peers is marked in a column, while it is on its way to the buffer.
	marks := new(Table)
	marks.Add("starts", expr.Type{Type: sdo.Boolean})
	tasks, err := s.run(r, tasks, Hints{}, func() func(sortedPiece, Yield) error {
		values := marks.NewValues()
		return func(piece sortedPiece, yield Yield) error {
			values[0].Reset()
			for _, shared := range piece.order.Shared {
				values[0].AppendInt(int64(max(len(s.keys)-int(shared), 0)))
			}
			return inBatches(piece.With(marks, values), yield)
		}
	})
	if err != nil {
		return nil, err
	}
	buffer := r.NewBuffer(s.columns.With(r.gidsOf(s.columns)...))
	whole := partitioned{Rows: &buffer.Rows, peers: []int{0}}
	err = Consume(r, tasks, func(_ int, rows *Rows, yield func(*Rows) error) error {
		return yield(rows.Detach(buffer.columns.With(marks.Columns...)))
	}, func(rows *Rows) error {
		last := len(rows.Parts) - 1
		for row, starts := range rows.Parts[last].Values[0].Ints {
			if wantsPeers && starts != 0 && buffer.N+row > 0 {
				whole.peers = append(whole.peers, buffer.N+row)
			}
		}
		return buffer.Add(&Rows{N: rows.N, Parts: rows.Parts[:last]})
	})
	if err != nil || buffer.N == 0 {
		return concatenate(), err
	}
	whole.starts, whole.peers = []int{0, buffer.N}, append(whole.peers, buffer.N)
	return oneTask(func(_ int, yield Yield) error { return step(&whole, yield) }), buffer.Finish()
}

func oneTask(task Task) Tasks { return func(yield func(Task, error) bool) { yield(task, nil) } }

// Top is a run of the rows of each partition, as in DISTINCT ON and a LIMIT for each outer row.
type Top struct {
	Input         Operator
	By            *Partitions
	Offset, Count int64
}

func (t *Top) Columns() Columns      { return t.Input.Columns() }
func (t *Top) Inputs() []Operator    { return []Operator{t.Input} }
func (t *Top) Reads(Columns) Columns { return t.By.inputs(t.Input) }
func (t *Top) String() string        { return fmt.Sprintf("limit %d offset %d%s", t.Count, t.Offset, t.By) }

// Size guesses that a partition has ten rows.
func (t *Top) Size() float64 { return math.Ceil(t.Input.Size() * min(float64(t.Count)/10, 1)) }

func (t *Top) Open(r *Run, h Hints) (Tasks, error) {
	return t.By.open(r, t, nil, h, false, func() partitionStep {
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
