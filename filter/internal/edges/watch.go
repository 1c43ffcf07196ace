package edges

import (
	"context"
	"errors"
	"fmt"
)

// Watch ends a long computation soon after its context ends. It unwinds the stack
// as far as the Catch that the computation's entry point has deferred.
type Watch struct {
	Context context.Context // may be nil
	steps   int
}

type stopped struct{ err error }

// Spend counts some steps of work, of up to a microsecond each.
func (w *Watch) Spend(steps int) {
	w.steps += steps
	if w.steps > 1<<12 {
		w.Look()
	}
}

// Look ends the computation if the context has ended.
func (w *Watch) Look() {
	w.steps = 0
	if w.Context != nil {
		Stop(w.Context.Err())
	}
}

// Stop ends the computation, unless err is nil.
func Stop(err error) {
	if err != nil {
		panic(stopped{err})
	}
}

// Catch, deferred, sets *err to what stopped the computation.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case stopped:
		*err = cause.err
	default:
		panic(cause)
	}
}

// Budget counts comparisons of vertices, for work that is quadratic at worst.
type Budget int

// Spend ends the computation past a billion comparisons, for a reason.
func (b *Budget) Spend(comparisons int, reason string) {
	*b += Budget(comparisons)
	if *b > 1e9 {
		Stop(errors.New("this would take more than a billion comparisons: " + reason))
	}
}

// MostMade is how many vertices a function may make out of a number, such as a spacing.
const MostMade = 10_000_000

// CheckMade refuses to make more than MostMade vertices.
func CheckMade(vertices float64) error {
	if !(vertices <= MostMade) {
		return fmt.Errorf("the result would have %.3g vertices, and may have %d at most", vertices, MostMade)
	}
	return nil
}
