package retry

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestPausesDoubleUpToTheLongestAndStartAgain(t *testing.T) {
	b := Backoff{First: 2, Longest: 11}
	got := []time.Duration{b.Next(), b.Next(), b.Next(), b.Next(), b.After(math.MaxInt)}
	b.Reset()
	got = append(got, b.Next())
	if want := []time.Duration{2, 4, 8, 11, 11, 2}; !slices.Equal(got, want) {
		t.Errorf("got %d, want %d", got, want)
	}
}
