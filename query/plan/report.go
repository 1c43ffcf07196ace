package plan

import (
	"fmt"
	"strings"
	"time"

	"cartouche/index"
	"cartouche/query/internal/match"
)

// Report says how a run went. The filters' times need Plan.Analyze, and like Formatting
// they add up the work of all cores.
type Report struct {
	Layers []LayerReport
	// Counts is nil for a query with no spatial condition.
	Counts     *Counts
	Rows       int64
	Formatting time.Duration
	Total      time.Duration

	statistics map[Operator]*statistics
}

// LayerReport says how a source was read.
type LayerReport struct {
	Name            string
	From            index.Origin
	Features, Edits int
	Time            time.Duration
}

// Counts follows the pairs of features through the filters.
type Counts = match.Counts

// Count adds what counts returns to the report, when the run ends.
func (r *Run) Count(counts func() Counts) {
	r.Defer(func() {
		more := counts()
		if report := &r.plan.Report; report.Counts == nil {
			report.Counts = &more
		} else {
			report.Counts.Add(more)
		}
	})
}

// String returns a line for each step.
func (r Report) String() string {
	var text strings.Builder
	line := func(took time.Duration, format string, args ...any) {
		fmt.Fprintf(&text, "%9.2f ms  %s\n", took.Seconds()*1000, fmt.Sprintf(format, args...))
	}
	for _, l := range r.Layers {
		edits := ""
		if l.Edits > 0 {
			edits = fmt.Sprintf(", %d of them edited since", l.Edits)
		}
		line(l.Time, "%s: %d features from %s%s", l.Name, l.Features, l.From, edits)
	}
	if c := r.Counts; c != nil && c.Ranked {
		line(c.Secondary, "best-first search: %d candidates measured, of which %d are among the nearest", c.Candidates, c.Passed)
	} else if c != nil {
		line(c.Primary, "primary filter: %d candidates", c.Candidates)
		if !c.Untested {
			line(c.Secondary, "secondary filter: %d accepted and %d rejected by tiles, %d tested exactly, of which %d passed",
				c.Accepted, c.Candidates-c.Accepted-c.Tested, c.Tested, c.Passed)
		}
	}
	line(r.Formatting, "result: %d rows", r.Rows)
	line(r.Total, "in all, on the clock; the steps add up the time of all cores")
	return text.String()
}
