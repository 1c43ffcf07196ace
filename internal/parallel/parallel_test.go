package parallel

import (
	"context"
	"errors"
	"runtime"
	"testing"
)

func TestResultsKeepTheOrderOfTasks(t *testing.T) {
	next := 0
	err := Ordered(t.Context(), Count(500), func(_, task int, yield func(int) error) error {
		for i := range 7 {
			if err := yield(task*7 + i); err != nil {
				return err
			}
		}
		return nil
	}, func(got int) error {
		if got != next {
			t.Fatalf("got result %d, want %d", got, next)
		}
		next++
		return nil
	})
	if err != nil || next != 3500 {
		t.Fatalf("%d results, error %v", next, err)
	}
}

func TestFailuresStopTheWork(t *testing.T) {
	broken := errors.New("broken")
	pass := func(_, task int, yield func(int) error) error { return yield(task) }
	if err := Ordered(t.Context(), Count(1<<40), pass, func(int) error { return broken }); err != broken {
		t.Errorf("emit's error became %v", err)
	}
	if err := Each(t.Context(), 1<<40, func(_, _ int) error { panic(broken) }); !errors.Is(err, broken) {
		t.Errorf("a panic became %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := Ordered(ctx, Count(1<<40), pass, func(int) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gave %v", err)
	}
}

func TestTasksWithNoResultsReportTheEarliestFailure(t *testing.T) {
	early, late := errors.New("early"), errors.New("late")
	for range 200 {
		err := Each(t.Context(), 1_000_000, func(_, task int) error {
			switch {
			case task == 5:
				runtime.Gosched()
				return early
			case task > 5:
				return late
			}
			return nil
		})
		if err != early {
			t.Fatalf("got %v", err)
		}
	}
}
