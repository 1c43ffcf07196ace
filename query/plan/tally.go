package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"cartouche/sdo"
)

// Tally passes on pairs, and after a whole run tells how the held rows fared.
type Tally struct {
	Matches
	// Sample, unless empty, are the values by which to name some rows that have no match.
	Sample []*Expr
	Report func(Outcome)
}

// Outcome counts held rows. Several is those of the matched that have more than one match.
type Outcome struct {
	Matched, Several, Unmatched int
	// Sample spells the values of the first few unmatched rows that differ.
	Sample []string
}

func (t *Tally) Columns() Columns      { return t.Pairs.Columns() }
func (t *Tally) Reads(Columns) Columns { return InputsOf(t.Sample...).With(t.Of.Key) }
func (t *Tally) Size() float64         { return t.Pairs.Size() }
func (t *Tally) String() string        { return "count matches" }

func (t *Tally) Open(r *Run, h Hints) (Tasks, error) {
	pairs, _, _, err := t.open(r, h)
	return pairs, err
}

// open also returns the held rows, and the counts that the pairs will add to.
func (t *Tally) open(r *Run, h Hints) (Tasks, *Held, counters, error) {
	held, err := r.Hold(t.Of, Hints{})
	if err == nil {
		err = r.Reserve(4 * held.Keys())
	}
	if err != nil {
		return nil, nil, nil, err
	}
	matches := make(counters, held.Keys())
	pairs, err := r.Open(t.Pairs, Hints{AnyOrder: h.AnyOrder, Costly: h.Costly, Once: h.Once})
	if t.Report != nil {
		r.WhenWhole(func() { t.Report(t.outcome(r, held, matches)) })
	}
	return Map(pairs, func() Step {
		reader := t.Of.NewKeyReader()
		return func(rows *Rows, yield Yield) error {
			matches.add(reader.Keys(rows))
			return yield(rows)
		}
	}), held, matches, err
}

// counters has the number of matches of each key, as far as telling none from one from
// several. Any goroutine may add to it.
type counters []atomic.Uint32

func (c counters) add(keys []uint32) {
	for _, key := range keys {
		if key != sdo.NoRow && c[key].Load() < 2 {
			c[key].Add(1)
		}
	}
}

func (c counters) unmatched(key uint32) bool { return c[key].Load() == 0 }

func (t *Tally) outcome(r *Run, held *Held, matches counters) (o Outcome) {
	for key := range matches {
		n := matches[key].Load()
		o.Matched += int(min(n, 1))
		o.Several += int(min(n/2, 1))
	}
	o.Unmatched = held.Len() - o.Matched
	if len(t.Sample) == 0 || o.Unmatched == 0 {
		return o
	}
	const samples, mostRows = 5, 10_000
	evaluator, seen := r.NewEvaluator(t.Sample...), 0
	for task := range held.whose(Hints{}, matches.unmatched) {
		err := task(0, func(rows *Rows) error {
			return evaluator.Each(rows, func(piece *Rows, values []sdo.Column) error {
				for row := range piece.N {
					if text := spell(values, row); !slices.Contains(o.Sample, text) {
						o.Sample = append(o.Sample, text)
					}
					seen++
					if len(o.Sample) == samples || seen == mostRows {
						return errEnough
					}
				}
				return nil
			})
		})
		if errors.Is(err, errEnough) || r.Context.Err() != nil {
			break
		}
	}
	return o
}

// spell writes a row's values so that spaces and other unseen characters show.
func spell(values []sdo.Column, row int) string {
	texts := make([]string, len(values))
	for i := range values {
		texts[i] = string(values[i].AppendText(nil, row))
		switch {
		case values[i].IsNull(row):
			texts[i] = "null"
		case values[i].Type == sdo.Text:
			texts[i] = fmt.Sprintf("%.40q", texts[i])
		}
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return "(" + strings.Join(texts, ", ") + ")"
}
