package control

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"cartouche/layer"
	"cartouche/nls"
	"cartouche/sdo"
)

// plan is a script held against the store.
type plan struct {
	*script
	job     *Job
	locale  *nls.Locale
	now     time.Time
	charset charset
	// dates reads text that goes into a date column unannounced.
	dates   *nls.DateFormat
	lessons lessons
	clauses []*clause
	targets []*target
	// notices are for the user as well as the log.
	notices []string
}

// lessons are what only the data can tell about a new layer. A load that learns
// one starts again, so that it needs no pass of its own when there is none.
type lessons struct {
	// types has the columns whose values do not fit what their fields declare.
	types map[columnKey]sdo.Type
	// srids has the first SDO_SRID of each table.
	srids map[string]int64
}

type columnKey struct{ table, column string }

func newLessons() lessons { return lessons{map[columnKey]sdo.Type{}, map[string]int64{}} }

// learn takes in more lessons, and reports whether there were any.
func (l lessons) learn(more lessons) bool {
	maps.Copy(l.types, more.types)
	maps.Copy(l.srids, more.srids)
	return len(more.types)+len(more.srids) > 0
}

func (p *plan) note(notice string) {
	const most = 100
	if len(p.notices) < most && !slices.Contains(p.notices, notice) {
		p.notices = append(p.notices, notice)
	}
}

// compile reads all that the store has no say in.
func (p *plan) compile() error {
	return p.attempt(func() {
		var err error
		p.dates, err = p.locale.DateFormat("")
		check(0, err)
		for _, t := range p.tables {
			c := p.newClause(t)
			i := slices.IndexFunc(p.targets, func(other *target) bool { return other.table == t.name })
			if i < 0 {
				i, p.targets = len(p.targets), append(p.targets, newTarget(t))
			}
			c.target = p.targets[i]
			c.target.clauses, p.clauses = append(c.target.clauses, c), append(p.clauses, c)
		}
		for _, name := range []string{p.job.X, p.job.Y, p.job.WKT} {
			if name != "" && !slices.ContainsFunc(p.clauses, func(c *clause) bool { return c.value(name) != nil }) {
				fail(p.tables[0].at, "no table has a field %q to make a geometry of", name)
			}
		}
	})
}

// bind settles each table's mode, columns and sequences from what the store has.
func (p *plan) bind(ctx context.Context, tx *layer.Tx, appending bool) error {
	for _, t := range p.targets {
		if err := t.look(ctx, tx); err != nil {
			return err
		}
	}
	err := p.attempt(func() {
		for _, t := range p.targets {
			t.chooseMode(p, appending)
			t.define(p)
		}
	})
	if err != nil {
		return err
	}
	for _, t := range p.targets {
		if t.mode == insertMode && t.filled() {
			return fmt.Errorf(
				"SQL*Loader-601: for INSERT, table %s must be empty: write APPEND or REPLACE in the control file", t.table)
		}
	}
	return p.startSequences(ctx)
}

func (p *plan) startSequences(ctx context.Context) error {
	var draws []*slot
	for _, c := range p.clauses {
		for _, s := range c.slots {
			if s.form != sequenceForm || s.start == "" {
				continue
			}
			n, err := c.target.sequenceBase(ctx, s.start, cmp.Or(s.source, s.name))
			if err != nil {
				return err
			}
			s.first = n + s.step
			if s.sequence != "" {
				draws = append(draws, s)
			}
		}
	}
	// The clauses that share a database sequence take turns within each record.
	for len(draws) > 0 {
		name, next, turns := draws[0].sequence, int64(1), int64(0)
		shares := func(s *slot) bool { return s.sequence == name }
		for _, s := range draws {
			if shares(s) && !s.current {
				next, turns = max(next, s.first), turns+1
			}
		}
		taken := int64(0)
		for _, s := range draws {
			if !shares(s) {
				continue
			}
			if !s.current {
				taken++
			}
			s.first, s.step = next+taken-1, turns
			if taken == 0 {
				return p.attempt(func() { fail(s.at, "%s.CURRVAL needs a NEXTVAL before it", name) })
			}
		}
		draws = slices.DeleteFunc(draws, shares)
	}
	return nil
}
