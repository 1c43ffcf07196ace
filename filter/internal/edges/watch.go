package edges

import "context"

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
		w.look()
	}
}

func (w *Watch) look() {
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
