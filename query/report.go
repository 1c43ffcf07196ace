package query

import (
	"fmt"
	"strings"
	"time"

	"cartouche/index"
)

// Report says how a run went. The filters' times need Options.Explain, and like
// Formatting they add up the work of all cores.
type Report struct {
	Layers []LayerReport
	// Counts is nil for a query with no spatial condition.
	Counts     *Counts
	Rows       int64
	Formatting time.Duration
	Total      time.Duration

	ranking *ranking // of a nearest query, while it runs
}

// LayerReport says how a layer was read.
type LayerReport struct {
	Name            string
	From            index.Origin
	Features, Edits int
	Time            time.Duration
}

// Counts follows the pairs of features through the filters.
type Counts struct {
	// Candidates passed the primary filter.
	Candidates int64
	// Accepted were settled by interior tiles.
	Accepted int64
	// Tested went to the exact test, and Passed it. Tiles rejected the rest.
	Tested, Passed     int64
	Primary, Secondary time.Duration
	untested, ranked   bool
}

func (c *Counts) add(o Counts) {
	c.Candidates, c.Accepted, c.Tested, c.Passed = c.Candidates+o.Candidates, c.Accepted+o.Accepted, c.Tested+o.Tested, c.Passed+o.Passed
	c.Primary, c.Secondary = c.Primary+o.Primary, c.Secondary+o.Secondary
}

func (r *run) report() {
	r.Report.Formatting = time.Duration(r.formatting.Load())
	if n := r.Report.ranking; n != nil {
		r.Report.Counts, r.Report.ranking = &Counts{ranked: true}, nil
		for _, k := range n.rankers {
			if k != nil {
				k.counts.Tested = k.counts.Candidates
				r.Report.Counts.add(k.counts)
			}
		}
	}
	for _, m := range r.matchers {
		if r.Report.Counts == nil {
			r.Report.Counts = &Counts{untested: m.primaryOnly}
		}
		for _, p := range m.probers {
			if p != nil {
				r.Report.Counts.add(p.counts)
			}
		}
	}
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
	if c := r.Counts; c != nil && c.ranked {
		line(c.Secondary, "best-first search: %d candidates measured, of which %d are among the nearest", c.Candidates, c.Passed)
	} else if c != nil {
		line(c.Primary, "primary filter: %d candidates", c.Candidates)
		if !c.untested {
			line(c.Secondary, "secondary filter: %d accepted and %d rejected by tiles, %d tested exactly, of which %d passed",
				c.Accepted, c.Candidates-c.Accepted-c.Tested, c.Tested, c.Passed)
		}
	}
	line(r.Formatting, "result: %d rows", r.Rows)
	line(r.Total, "in all, on the clock; the steps add up the time of all cores")
	return text.String()
}
