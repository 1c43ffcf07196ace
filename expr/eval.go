package expr

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// vector is a value for each of the rows in hand: the i-th is row at[i] of the
// column. So an input, a constant and a result are all read without a copy.
type vector struct {
	*sdo.Column
	at []int32
}

func (v vector) null(i int) bool                 { return v.IsNull(int(v.at[i])) }
func (v vector) mayBeNull() bool                 { return len(v.Nulls) > 0 || !v.Shapes.OnlyPoints() }
func (v vector) holds(i int) bool                { return v.Ints[v.at[i]] != 0 && !v.null(i) }
func (v vector) bytes(i int) []byte              { return v.BytesAt(int(v.at[i])) }
func (v vector) appendTo(dst *sdo.Column, i int) { dst.AppendFrom(v.Column, int(v.at[i])) }

// A kernel appends a value to s.out for each of the rows.
type kernel func(s *step, rows []int32)

// step is one evaluator's memory for one term.
type step struct {
	*term
	*Evaluator
	operands []*step
	kernel   kernel
	in       []vector
	out      sdo.Column
	shapes   [2]sdo.Geometry
	gathered gathered
	lookups  *rowkey.Scratch
	sole     int // see soleColumn
	distinct distinctRows
	calls    int // how often the kernel has been called
	i        int // which of the rows in hand a rowFunc is to compute
}

// Evaluator computes one expression, in memory that it uses again for each
// batch. Give each goroutine its own.
type Evaluator struct {
	// Context, unless nil, makes the functions that can take long fail soon after it ends.
	Context context.Context
	// MaxBytes, unless 0, bounds the text and geometry that all the terms make in one call.
	// Past it the call stops with ErrTooLarge, which is no *RowError: fewer rows may still fit.
	MaxBytes int
	// Dictionaries, unless nil, has one for each column of the batches.
	Dictionaries []Dictionary

	room         int   // what is left of MaxBytes
	stopped      error // why the call in hand was given up
	root         *step
	batch        *sdo.Batch
	every, zeros []int32 // 0, 1, 2, … and 0, 0, 0, …
	failures     []RowError
	repeated     sdo.Column
}

// NewEvaluator returns an evaluator of the expression.
func (e *Expr) NewEvaluator() *Evaluator {
	v := &Evaluator{repeated: sdo.Column{Type: e.root.typ}}
	v.root = v.newStep(e.root)
	return v
}

func (v *Evaluator) newStep(t *term) *step {
	s := &step{term: t, Evaluator: v, out: sdo.Column{Type: t.typ}, in: make([]vector, len(t.args))}
	for _, arg := range t.args {
		s.operands = append(s.operands, v.newStep(arg))
	}
	s.sole = s.soleColumn()
	if t.start != nil {
		s.kernel = t.start()
	}
	return s
}

// Eval returns the value for each row of b. The column must not be changed, and
// lasts until the next call. A row that fails is null in it; the error is then
// the *RowError of the first such row, and Failures has them all.
func (v *Evaluator) Eval(b *sdo.Batch) (*sdo.Column, error) { return v.EvalRows(b, b.Len()) }

// EvalRows is Eval for a batch of n rows that may have no column to tell that by.
func (v *Evaluator) EvalRows(b *sdo.Batch, n int) (*sdo.Column, error) {
	result, err := v.run(b, n)
	if v.root.value == nil && v.root.distinct.version == 0 || len(v.failures) > 0 || v.stopped != nil {
		return result.Column, err
	}
	v.repeated.Reset()
	for i := range n {
		result.appendTo(&v.repeated, i)
		if v.MaxBytes > 0 && n > 1 && madeBytes(&v.repeated) > v.MaxBytes {
			return v.nulls(n).Column, ErrTooLarge
		}
	}
	return &v.repeated, err
}

// Select appends to dst the rows of b for which a condition is true. Rows that
// fail are left out, and reported as by Eval.
func (v *Evaluator) Select(b *sdo.Batch, dst []int32) ([]int32, error) {
	return v.SelectRows(b, b.Len(), dst)
}

// SelectRows is Select for a batch of n rows that may have no column to tell that by.
func (v *Evaluator) SelectRows(b *sdo.Batch, n int, dst []int32) ([]int32, error) {
	if v.root.typ != sdo.Boolean {
		return dst, errors.New("the expression is not a condition")
	}
	result, err := v.run(b, n)
	kept := len(dst)
	dst = slices.Grow(dst, n)[:kept+n]
	for i, at := range result.at { // a null holds 0, and a row that failed is null
		dst[kept] = int32(i)
		kept += int(truth(result.Ints[at] != 0))
	}
	return dst[:kept], err
}

// Failures returns the rows that failed in the last call, once each and in order.
func (v *Evaluator) Failures() []RowError { return v.failures }

func (v *Evaluator) run(b *sdo.Batch, n int) (vector, error) {
	for i := len(v.every); i < n; i++ {
		v.every, v.zeros = append(v.every, int32(i)), append(v.zeros, 0)
	}
	v.batch, v.failures = b, v.failures[:0]
	v.room, v.stopped = cmp.Or(v.MaxBytes, math.MaxInt), nil
	result := v.root.eval(v.every[:n])
	if v.stopped != nil {
		v.root, v.failures = v.newStep(v.root.term), nil // which frees what the steps have made
		return v.nulls(n), v.stopped
	}
	if len(v.failures) == 0 {
		return result, nil
	}
	slices.SortStableFunc(v.failures, func(a, b RowError) int { return a.Row - b.Row })
	v.failures = slices.CompactFunc(v.failures, func(a, b RowError) bool { return a.Row == b.Row })
	// NVL or IS NULL may have made a value of the null that a failure left.
	cleared, failures := &sdo.Column{Type: result.Type}, v.failures
	for i := range n {
		if len(failures) > 0 && failures[0].Row == i {
			cleared.AppendNull()
			failures = failures[1:]
		} else {
			result.appendTo(cleared, i)
		}
	}
	first := v.failures[0]
	return vector{cleared, v.every[:n]}, &first
}

func (v *Evaluator) nulls(n int) vector {
	nulls := &sdo.Column{Type: v.root.typ}
	nulls.PadTo(n)
	return vector{nulls, v.every[:n]}
}

// ErrTooLarge is for a call that would pass Evaluator.MaxBytes.
var ErrTooLarge = errors.New("the expression makes more text or geometry than the memory allowed")

// madeBytes returns the size of the values that are not of a fixed size.
func madeBytes(c *sdo.Column) int {
	return len(c.Bytes) + 16*len(c.Shapes.XY) + 8*(len(c.Shapes.Elements)+len(c.Shapes.Z)+len(c.Shapes.M))
}

// halted reports whether the call must be given up, for lack of memory or because its context has ended.
func (s *step) halted() bool {
	switch {
	case s.stopped != nil:
	case madeBytes(&s.out) > s.room:
		s.stopped = ErrTooLarge
	case s.Context != nil:
		s.stopped = s.Context.Err()
	}
	return s.stopped != nil
}

// fits returns an error unless the step's text can grow to a size.
func (s *step) fits(size int) error {
	if size > s.room {
		s.stopped = ErrTooLarge
		return ErrTooLarge
	}
	if size > maxBatchText {
		return ErrTooLong
	}
	return nil
}

// maxComparisons bounds the work on one value, where there is a MaxBytes, of a function that may
// compare each byte of one text with each of another.
const maxComparisons = 1 << 28

// affords returns an error if that is too much for texts of these lengths.
func (s *step) affords(a, b int) error {
	if s.MaxBytes > 0 && a*b > maxComparisons {
		return errors.New("the text and the pattern are too long together")
	}
	return nil
}

func (s *step) eval(rows []int32) vector {
	s.distinct.version = 0
	switch {
	case s.value != nil:
		return vector{s.value, s.zeros[:len(rows)]}
	case s.Dictionaries != nil && s.sole >= 0 && s.Dictionaries[s.sole].Entries != nil:
		return s.evalDistinct(rows, s.Dictionaries[s.sole])
	case s.isColumn:
		return vector{&s.batch.Columns[s.column], rows}
	}
	s.compute(rows)
	return vector{&s.out, s.every[:len(rows)]}
}

// compute fills s.out with a value for each of the rows.
func (s *step) compute(rows []int32) {
	s.out.Reset()
	s.calls++
	if s.stopped == nil {
		s.kernel(s, rows)
	}
	if s.halted() {
		s.out.Reset()
		s.out.PadTo(len(rows))
	}
	s.room -= madeBytes(&s.out)
}

// evalOperands fills s.in, and reports whether any of it may be null.
func (s *step) evalOperands(rows []int32) (nulls bool) {
	for k, operand := range s.operands {
		s.in[k] = operand.eval(rows)
		nulls = nulls || s.in[k].mayBeNull()
	}
	return nulls
}

func (s *step) anyNull(i int) bool {
	for k := range s.in {
		if s.in[k].null(i) {
			return true
		}
	}
	return false
}

// A rowFunc appends one value to s.out, or else returns an error. It reads its
// arguments with the methods below.
type rowFunc func(s *step) error

func (s *step) has(k int) bool     { return k < len(s.in) }
func (s *step) row(k int) int      { return int(s.in[k].at[s.i]) }
func (s *step) int(k int) int64    { return s.in[k].Ints[s.row(k)] }
func (s *step) real(k int) float64 { return s.in[k].Reals[s.row(k)] }
func (s *step) text(k int) []byte  { return s.in[k].bytes(s.i) }

func (s *step) shape(k int) sdo.Geometry { return s.in[k].Shapes.At(s.row(k)) }

// geometry is shape for a callee that wants a pointer, which would else be allocated.
func (s *step) geometry(k int) *sdo.Geometry {
	s.shapes[k] = s.shape(k)
	return &s.shapes[k]
}

func (s *step) intOr(k int, absent int64) int64 {
	if s.has(k) {
		return s.int(k)
	}
	return absent
}

func (s *step) giveInt(v int64) error {
	s.out.AppendInt(v)
	return nil
}

func (s *step) giveBool(v bool) error { return s.giveInt(truth(v)) }

func (s *step) giveReal(v float64) error {
	if !finite(v) {
		return errors.New("the result is not a finite number")
	}
	s.out.AppendReal(v)
	return nil
}

func (s *step) giveNull() error {
	s.out.AppendNull()
	return nil
}

func (s *step) giveText(text []byte) error { return s.giveAppended(append(s.out.Bytes, text...), nil) }

// giveAppended takes s.out.Bytes with the value appended to it.
func (s *step) giveAppended(all []byte, err error) error {
	switch {
	case err != nil:
		return err
	case len(all) > min(s.room, maxBatchText):
		return s.fits(len(all))
	case s.emptyIsNull && len(all) == len(s.out.Bytes):
		return s.giveNull()
	}
	s.out.Bytes = all
	s.out.EndValue()
	return nil
}

// maxBatchText bounds the text that one operation makes for one batch.
const maxBatchText = 1 << 28

// ErrTooLong fails a row whose text passes a fixed limit, whatever MaxBytes is.
var ErrTooLong = errors.New("the text would be too long to keep in memory")

func isFixedSize(t sdo.Type) bool { return t == sdo.Real || t.InInts() }

func truth(v bool) int64 {
	if v {
		return 1
	}
	return 0
}

// rowsBetweenChecks returns a power of two. Only geometry and long text can take long, or much memory.
func (s *step) rowsBetweenChecks() int {
	const shortTexts = 256 << 10
	isDear := func(v vector) bool { return v.Type.IsGeometry() || len(v.Bytes) > min(shortTexts, 256*len(v.Ends)) }
	if s.typ.IsGeometry() || slices.ContainsFunc(s.in, isDear) {
		return 1
	}
	return 16
}

// eachRow makes a kernel of a rowFunc. If strict, a null argument gives null
// and the function does not see it.
func eachRow(strict bool, compute rowFunc) kernel {
	return func(s *step, rows []int32) {
		nulls := s.evalOperands(rows) && strict
		if s.columns != nil && s.byColumns(len(rows), nulls) {
			return
		}
		unchecked := s.rowsBetweenChecks() - 1
		for i, row := range rows {
			if i&unchecked == 0 && s.halted() {
				return
			}
			if s.i = i; nulls && s.anyNull(i) {
				s.out.AppendNull()
			} else if err := compute(s); err != nil {
				s.failures = append(s.failures, RowError{int(row), err})
				s.out.AppendNull()
			}
		}
	}
}
