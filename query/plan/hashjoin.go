package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/internal/extsort"
	"cartouche/internal/parallel"
	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// HashJoin is the pairs of a left and a right row whose keys are equal: with no keys, all
// pairs. It holds the right rows, so they should be the fewer. Pairs come in the order of
// the left rows, and then of the right.
type HashJoin struct {
	Left, Right Operator
	Keys        []JoinKey
}

// JoinKey is a value of each side. Make it with NewJoinKey.
type JoinKey struct {
	Left, Right *Expr
	// NullsEqual lets a null match a null.
	NullsEqual bool
}

// NewJoinKey gives two values one type, or says that they cannot be compared.
func NewJoinKey(left, right *Expr) (key JoinKey, err error) {
	common, ok := commonKeyType(left.Type(), right.Type())
	if !ok {
		return key, fmt.Errorf("%s is %s, but %s is %s: cast one of them", left, left.Type(), right, right.Type())
	}
	if key.Left, err = left.Derive(left.As(common)); err != nil {
		return key, err
	}
	key.Right, err = right.Derive(right.As(common))
	return key, err
}

func commonKeyType(a, b expr.Type) (common expr.Type, ok bool) {
	switch {
	case a.Class == expr.ClassNull || a.Class == expr.ClassUnknown:
		return b.Settled(), true
	case a.Equal(b.Settled()) || b != b.Settled() || a.IsGeometry() && b.IsGeometry():
		return a, true
	case a.IsNumber() && b.IsNumber() && (a.Type == sdo.Real || b.Type == sdo.Real):
		return expr.Type{Type: sdo.Real}, true
	}
	return expr.Type{Type: max(a.Type, b.Type)}, a.IsNumber() && b.IsNumber() || a.IsTime() && b.IsTime()
}

func (j *HashJoin) Columns() Columns   { return j.Left.Columns().With(j.Right.Columns()...) }
func (j *HashJoin) Inputs() []Operator { return []Operator{j.Left, j.Right} }

func (j *HashJoin) Reads(Columns) Columns {
	left, right := j.sides()
	return InputsOf(slices.Concat(left, right)...)
}

// Size guesses that the keys of the smaller side are unique.
func (j *HashJoin) Size() float64 {
	if len(j.Keys) == 0 {
		return j.Left.Size() * j.Right.Size()
	}
	return max(j.Left.Size(), j.Right.Size())
}

func (j *HashJoin) String() string {
	if len(j.Keys) == 0 {
		return "cross join"
	}
	texts := make([]string, len(j.Keys))
	for i, key := range j.Keys {
		texts[i] = fmt.Sprint(key.Left, " = ", key.Right)
	}
	return "hash join on " + strings.Join(texts, " and ")
}

func (j *HashJoin) sides() (left, right []*Expr) {
	for _, key := range j.Keys {
		left, right = append(left, key.Left), append(right, key.Right)
	}
	return left, right
}

func (j *HashJoin) Open(r *Run, h Hints) (Tasks, error) {
	h.Limit = nil
	x, err := j.build(r, h)
	if err != nil {
		return nil, err
	}
	if x.table == nil {
		return j.merge(r, x, h)
	}
	if len(x.matches) == 0 {
		return func(func(Task, error) bool) {}, nil
	}
	const manyMatches = 64
	h.Costly = h.Costly || len(x.matches) > manyMatches*x.table.Len()
	tasks, err := r.Open(j.Left, h)
	left, _ := j.sides()
	return Map(tasks, func() Step {
		evaluator, pairs := r.NewEvaluator(left...), &pairer{run: r, index: x}
		var lookups rowkey.Scratch
		var keys []*sdo.Column
		return func(rows *Rows, yield Yield) error {
			return evaluator.Each(rows, func(piece *Rows, values []sdo.Column) error {
				keys = pointers(keys[:0], values)
				x.table.Find(&lookups, keys, piece.N)
				return pairs.join(piece, lookups.Numbers, yield)
			})
		}
	}), err
}

// joinIndex finds the held rows that have a key.
type joinIndex struct {
	held *Held
	// table numbers the keys. It is nil if it would not fit in memory.
	table *rowkey.Table
	// The rows of key k are matches[starts[k]:starts[k+1]]. If starts is nil, key k has only
	// matches[k], which may be sdo.NoRow.
	starts, matches []uint32
}

// someKeys is the keys of some held rows.
type someKeys struct {
	rows   []uint32
	values []sdo.Column
}

// eachKeys passes the held rows and the values of their keys to emit, in order.
func eachKeys(r *Run, held *Held, h Hints, keys []*Expr, emit func(someKeys) error) error {
	type state struct {
		Assembly
		evaluator *Evaluator
	}
	states := Local(func() *state { return &state{evaluator: r.NewEvaluator(keys...)} })
	return parallel.Ordered(r.Context, infallible(held.Order(h)), func(worker int, rows []uint32, yield func(someKeys) error) error {
		s := states(worker)
		s.Start(len(rows))
		held.Attach(&s.Assembly, rows)
		values, err := s.evaluator.All(nil, &s.Rows)
		if err != nil {
			return err
		}
		return yield(someKeys{rows, values})
	}, emit)
}

func infallible[T any](items iter.Seq[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// canMatch reports whether a row's keys have no null that equals nothing.
func (j *HashJoin) canMatch(values []sdo.Column, row int) bool {
	for i := range values {
		if values[i].IsNull(row) && !j.Keys[i].NullsEqual {
			return false
		}
	}
	return true
}

// build holds the right rows, and indexes them if they fit.
func (j *HashJoin) build(r *Run, h Hints) (*joinIndex, error) {
	held, err := r.Hold(j.Right, h)
	if err != nil {
		return nil, err
	}
	const leastShare, bytesPerKey = 4, 32
	share := r.SpillAbove() / leastShare
	x := &joinIndex{held: held, table: &rowkey.Table{Expected: min(held.Len(), share/bytesPerKey)}}
	if len(j.Keys) == 0 {
		x.table.Expected = 0
	}
	rows, numbers := make([]uint32, 0, held.Len()), make([]uint32, 0, held.Len())
	var lookups rowkey.Scratch
	reserved := 0
	_, right := j.sides()
	err = eachKeys(r, held, Hints{AnyOrder: h.AnyOrder}, right, func(some someKeys) error {
		x.table.Insert(&lookups, pointers(nil, some.values), len(some.rows))
		for row, number := range lookups.Numbers {
			if j.canMatch(some.values, row) {
				rows, numbers = append(rows, some.rows[row]), append(numbers, number)
			}
		}
		if size := x.table.Size(); r.TryReserve(size - reserved) {
			reserved = size
		} else if size > share {
			return errEnough
		}
		return nil
	})
	if err == errEnough {
		r.Release(reserved)
		return &joinIndex{held: held}, nil
	}
	if err != nil {
		return nil, err
	}
	return x, x.arrange(r, rows, numbers, x.table.Len())
}

// arrange lists the rows of each of n keys, given the number of each row's key.
func (x *joinIndex) arrange(r *Run, rows, numbers []uint32, n int) error {
	if len(rows) == 0 {
		return nil
	}
	starts := make([]uint32, n+2)
	for _, number := range numbers {
		starts[number+2]++
	}
	if slices.Max(starts) == 1 {
		x.matches = slices.Repeat([]uint32{sdo.NoRow}, n)
		for i, number := range numbers {
			x.matches[number] = rows[i]
		}
		return r.Reserve(4 * n)
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	x.starts, x.matches = starts, make([]uint32, len(rows))
	for i, number := range numbers {
		x.matches[starts[number+1]] = rows[i]
		starts[number+1]++
	}
	return r.Reserve(4 * (n + len(rows)))
}

// pairer makes the pairs of a join, for one goroutine.
type pairer struct {
	run         *Run
	index       *joinIndex
	left, right []uint32
	joined      Assembly
}

// join pairs left rows with their matches, given the numbers of their keys.
func (p *pairer) join(rows *Rows, numbers []uint32, yield Yield) error {
	x := p.index
	p.left, p.right = p.left[:0], p.right[:0]
	for row, number := range numbers {
		switch {
		case number == rowkey.Absent:
		case x.starts == nil:
			if match := x.matches[number]; match != sdo.NoRow {
				p.left, p.right = append(p.left, uint32(row)), append(p.right, match)
			}
		default:
			for _, match := range x.matches[x.starts[number]:x.starts[number+1]] {
				p.left, p.right = append(p.left, uint32(row)), append(p.right, match)
				if len(p.left) < BatchRows {
					continue
				}
				if err := p.flush(rows, yield); err != nil {
					return err
				}
			}
		}
	}
	return p.flush(rows, yield)
}

func (p *pairer) flush(rows *Rows, yield Yield) error {
	if err := p.run.Context.Err(); err != nil || len(p.left) == 0 {
		return err
	}
	p.joined.Start(len(p.left))
	p.index.held.Attach(&p.joined, p.right)
	p.joined.Parts = slices.DeleteFunc(p.joined.Parts, func(part Part) bool { return rows.Part(part.Table) != nil })
	if p.index.starts == nil && len(p.left) == rows.N {
		p.joined.Add(rows)
	} else {
		p.joined.AddPicked(rows.Parts, p.left)
	}
	p.left, p.right = p.left[:0], p.right[:0]
	return yield(&p.joined.Rows)
}

// merge is the join when the keys do not fit in memory. It holds the left rows too, and
// numbers the keys of both sides by sorting them.
func (j *HashJoin) merge(r *Run, x *joinIndex, h Hints) (Tasks, error) {
	probes, err := r.Hold(j.Left, h)
	if err == nil {
		err = r.Reserve(4 * probes.Keys())
	}
	if err != nil {
		return nil, err
	}
	s := r.newSorter()
	left, right := j.sides()
	if err := j.sortKeys(s, x.held, Hints{AnyOrder: h.AnyOrder}, right, 0); err != nil {
		return nil, err
	}
	if err := j.sortKeys(s, probes, Hints{AnyOrder: true}, left, isLeft); err != nil {
		return nil, err
	}
	numberOf := slices.Repeat([]uint32{rowkey.Absent}, probes.Keys())
	if err := x.number(s, numberOf); err != nil {
		return nil, err
	}
	return probes.Map(h, func() HeldStep {
		pairs := &pairer{run: r, index: x}
		var numbers []uint32
		return func(keys []uint32, rows *Rows, yield Yield) error {
			numbers = pick(numbers[:0], numberOf, keys)
			return pairs.join(rows, numbers, yield)
		}
	}), nil
}

// isLeft marks the left rows in the sorter of a merge.
const isLeft = 1 << 32

func (j *HashJoin) sortKeys(s *sorter, held *Held, h Hints, keys []*Expr, side int64) error {
	return eachKeys(s.run, held, h, keys, func(some someKeys) error {
		rows, encoded := sdo.Column{Type: sdo.Integer}, sdo.Column{Type: sdo.Binary}
		parts := rowkey.Ascending(nil, pointers(nil, some.values))
		for row, key := range some.rows {
			if j.canMatch(some.values, row) {
				rows.AppendInt(side | int64(key))
				encoded.Bytes = rowkey.Append(encoded.Bytes, parts, row)
				encoded.EndValue()
			}
		}
		return s.add(&sdo.Batch{Columns: []sdo.Column{rows, encoded}})
	})
}

// number reads the sorted keys, in which the right rows of each come first. It lists those,
// and notes the number of each left row's key.
func (x *joinIndex) number(s *sorter, numberOf []uint32) error {
	defer s.done()
	var last []byte
	batch := &sdo.Batch{Columns: []sdo.Column{{Type: sdo.Integer}, {Type: sdo.Binary}}}
	for piece, err := range s.Pieces(s.run.Context, extsort.Cut{Rows: BatchRows}) {
		if err = cmp.Or(err, s.run.Context.Err()); err != nil {
			return err
		}
		piece.Copy(batch)
		for row, marked := range batch.Columns[sortedNumber].Ints {
			key := batch.Columns[sortedKey].BytesAt(row)
			known := bytes.Equal(key, last)
			if marked&isLeft != 0 {
				if known {
					numberOf[uint32(marked)] = uint32(len(x.starts) - 1)
				}
				continue
			}
			if !known {
				x.starts, last = append(x.starts, uint32(len(x.matches))), append(last[:0], key...)
			}
			x.matches = append(x.matches, uint32(marked))
		}
	}
	x.starts = append(x.starts, uint32(len(x.matches)))
	return s.run.Reserve(4 * (len(x.starts) + len(x.matches)))
}
