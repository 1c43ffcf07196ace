package control

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"cartouche/sdo"
)

// The log's wording and layout are SQL*Loader's wherever scripts search for them.

func (r *run) logReject(reject Reject) {
	if r.job.silences("errors") {
		return
	}
	where := strings.ToUpper(reject.Table)
	if reject.Column != "" {
		where += ", column " + strings.ToUpper(reject.Column)
	}
	r.files.events.add(nil, fmt.Appendf(nil, "Record %d: Rejected - Error on table %s.\n%s (%s, line %d)\n",
		reject.Record, where, strings.ToUpper(reject.Reason[:1])+reject.Reason[1:], reject.File, reject.Line))
}

func (r *run) logDiscard(blank bool) {
	if r.job.silences("discards") {
		return
	}
	reason := "failed all WHEN clauses"
	if blank {
		reason = "all columns null"
	}
	var line [64]byte
	r.files.events.add(nil, fmt.Appendf(line[:0], "Record %d: Discarded - %s.\n", r.passed, reason))
}

func rows(n int64) string {
	if n == 1 {
		return "1 Row"
	}
	return fmt.Sprint(n, " Rows")
}

func orAll(n int64) string {
	if n == math.MaxInt64 {
		return "ALL"
	}
	return fmt.Sprint(n)
}

// writeLog writes the whole log, and closes it. failure is what the load ended with.
func (r *run) writeLog(began time.Time, failure error) error {
	w := bufio.NewWriter(r.files.log)
	fmt.Fprintf(w, "Cartouche SQL*Loader log, %s\n\nControl File:   %s\n", began.Format(time.ANSIC), r.path)
	for _, d := range r.files.data {
		if d.bad == nil {
			continue
		}
		discard := "none specified"
		if d.discard != nil {
			discard = d.discard.path
		}
		fmt.Fprintf(w,
			"Data File:      %s\n  Character Set: %s\n  Bad File:     %s\n  Discard File: %s\n (Allow %s discards)\n",
			d.path, d.charset.name, d.bad.path, discard, strings.ToLower(orAll(d.discardMax)))
	}
	fmt.Fprintf(w, "\nNumber to load: %s\nNumber to skip: %d\nErrors allowed: %s\n\n",
		orAll(limit(r.job.Load, math.MaxInt64)), limit(r.job.Skip, 0), orAll(limit(r.job.Errors, defaultErrors)))
	for _, c := range r.clauses {
		c.describe(w)
	}
	notes := slices.Concat(r.notes, r.notices)
	if tuning := slices.Compact(slices.Sorted(slices.Values(r.job.tuning))); len(tuning) > 0 {
		notes = append(notes, "these parameters concern only Oracle, and change nothing: "+strings.Join(tuning, ", "))
	}
	for _, note := range notes {
		fmt.Fprintf(w, "Note: %s.\n", note)
	}
	copied := r.files.events.copyTo(w)
	if r.halted {
		fmt.Fprint(w, "\nMAXIMUM ERROR COUNT EXCEEDED - Above statistics reflect partial run.\n")
	} else if r.Discontinued != "" {
		fmt.Fprintf(w, "\nDiscard limit reached - %s.\n", r.Discontinued)
	}
	if failure != nil {
		fmt.Fprintf(w, "\nSQL*Loader-2026: the load was aborted, and nothing has changed: %v\n", failure)
	} else if r.halted {
		fmt.Fprintf(w, "Specify SKIP=%d when continuing the load.\n", r.Skipped+r.Read)
	}
	for _, t := range r.targets {
		fmt.Fprintf(w, "\nTable %s:\n  %s successfully loaded.\n  %s not loaded due to data errors.\n"+
			"  %s not loaded because all WHEN clauses were failed.\n  %s not loaded because all fields were null.\n",
			strings.ToUpper(t.table), rows(t.tally[loaded]), rows(t.tally[rejected]), rows(t.tally[unmatched]),
			rows(t.tally[allNull]))
	}
	fmt.Fprintf(w, "\nTotal logical records skipped: %10d\nTotal logical records read: "+
		"%13d\nTotal logical records rejected: %9d\nTotal logical records discarded: %8d\n",
		r.Skipped, r.Read, r.Rejected, r.Discarded)
	ended := time.Now()
	fmt.Fprintf(w, "\nRun began on %s\nRun ended on %s\n\nElapsed time was:     %s\n",
		began.Format(time.ANSIC), ended.Format(time.ANSIC), time.Time{}.Add(ended.Sub(began)).Format("15:04:05.00"))
	return errors.Join(copied, w.Flush(), r.files.log.Close())
}

// describe writes a clause's layout, and the type that each column has.
func (c *clause) describe(w io.Writer) {
	if c.columns == nil {
		return
	}
	from := "every logical record"
	if len(c.when) > 0 {
		from = "the records that pass WHEN"
	}
	fmt.Fprintf(w, "Table %s, loaded from %s.\nInsert option in effect for this table: %s\n",
		strings.ToUpper(c.name), from, modeNames[c.target.mode])
	if c.trailingNulls {
		fmt.Fprintln(w, "TRAILING NULLCOLS option in effect")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nColumn Name\tPosition\tLen\tTerm\tEncl\tStored as\n")
	for _, s := range c.slots {
		if s.sequence != "" || s.form == objectForm {
			continue
		}
		position, length, terminator, enclosure, stored := "", "", "", "", "filler"
		if s.form.reads() {
			position, length = "NEXT", strconv.Itoa(s.length)
		}
		if s.position.end > 0 {
			position, length = fmt.Sprintf("%d:%d", s.position.start, s.position.end), ""
		} else if s.position.start > 0 {
			position = strconv.Itoa(s.position.start)
		}
		if s.whitespace {
			terminator = "WHT"
		} else if s.terminated() {
			terminator = strconv.Quote(s.terminator.text)
		}
		if s.enclosed() {
			enclosure = strconv.Quote(s.opening.text)
		}
		if i := slices.IndexFunc(c.columns, func(v *value) bool { return v != nil && v.slot == s }); i >= 0 {
			stored = c.target.schema.Fields[i].Type.String()
		} else if !s.filler {
			stored = sdo.GeometryField
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
			strings.ToUpper(s.name), position, length, terminator, enclosure, stored)
	}
	_ = table.Flush() // w keeps the error
	fmt.Fprintln(w)
}
