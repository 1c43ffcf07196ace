package plan

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"cartouche/expr"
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
	common, err := expr.Common(left.Type(), right.Type())
	if err != nil {
		return key, fmt.Errorf("%s is %s, but %s is %s: cast one of them", left, left.Type(), right, right.Type())
	}
	if common.Class == expr.ClassFloat4 { // two of which are equal as doubles too
		common.Class = expr.ClassPlain
	}
	identity := func(e *Expr) (*Expr, error) {
		converted, err := e.As(common)
		if err != nil {
			return nil, err
		}
		return e.Derive(converted.Identity())
	}
	if key.Left, err = identity(left); err != nil {
		return key, err
	}
	key.Right, err = identity(right)
	return key, err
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
	if recurs(j.Right) && !recurs(j.Left) { // so that the index serves every round
		return j.turned().open(r, j, h)
	}
	return j.open(r, j, h)
}

// turned returns the join with its sides exchanged.
func (j *HashJoin) turned() *HashJoin {
	turned := &HashJoin{Left: j.Right, Right: j.Left}
	for _, key := range j.Keys {
		turned.Keys = append(turned.Keys, JoinKey{key.Right, key.Left, key.NullsEqual})
	}
	return turned
}

// open does the join for the operator that stands in the plan.
func (j *HashJoin) open(r *Run, self Operator, h Hints) (Tasks, error) {
	h.Limit = nil
	x, err := j.index(r, h)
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
	below, multiplies := h, len(x.matches) > manyMatches*x.table.Len()
	below.Costly = h.Costly || multiplies
	tasks, err := r.Open(j.Left, below)
	left, _ := j.sides()
	tasks = Map(tasks, func() Step {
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
	})
	if multiplies && j.maySpread() {
		tasks = r.spread(tasks, r.Needed(self), h)
	}
	return tasks, err
}

// maySpread reports whether the left rows are so few that the pairs of each may need several tasks.
func (j *HashJoin) maySpread() bool { return j.Left.Size() < BatchRows }

// index builds the index, or finds the one of an earlier round of a Recursive.
func (j *HashJoin) index(r *Run, h Hints) (*joinIndex, error) {
	if !recurs(j.Left) || recurs(j.Right) {
		return j.build(r, h)
	}
	type indexOf struct{ right, left Operator }
	if x, ok := r.kept.Load(indexOf{j.Right, j.Left}); ok {
		return x.(*joinIndex), nil
	}
	x, err := j.build(r, h)
	if err == nil && x.table != nil {
		r.kept.Store(indexOf{j.Right, j.Left}, x)
	}
	return x, err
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
