package layer_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
)

// follower is a copy of a table that knows only what the feed tells it: values by gid and column.
type follower map[string]map[string]string

func (f follower) apply(r *lcr.Record) {
	gid := fmt.Sprint(r.GID)
	switch r.Operation {
	case lcr.Delete:
		delete(f, gid)
	case lcr.Insert, lcr.Update:
		if r.Operation == lcr.Insert {
			f[gid] = map[string]string{}
		}
		for i, field := range r.Schema.Fields[1:] {
			if r.Operation == lcr.Update && r.Old.Same(r.New, i+1) {
				continue
			}
			delete(f[gid], field.Name)
			if c := &r.New.Batch.Columns[i+1]; !c.IsNull(r.New.At) {
				f[gid][field.Name] = string(c.AppendText(nil, r.New.At))
			}
		}
	case lcr.DropColumn, lcr.RenameColumn:
		for _, row := range f {
			if value, ok := row[r.From]; ok && r.Operation == lcr.RenameColumn {
				row[r.Column] = value
				delete(row, r.From)
			} else {
				delete(row, r.Column)
			}
		}
	}
}

// alterer draws statements, and keeps the table's columns and a number for each.
type alterer struct {
	*rand.Rand
	postgres bool
	columns  []string
	numbers  map[string]int
	count    int
	// dropped says that a column has gone since the last look. The tests' SQLite cannot then write rows.
	dropped bool
}

func (a *alterer) statement() string {
	a.count++
	place := a.IntN(len(a.columns))
	column, free := a.columns[place], ""
	for free == "" || slices.Contains(a.columns, free) {
		free = string(rune('a' + a.IntN(7)))
	}
	kind := a.IntN(10)
	if a.dropped && !a.postgres {
		kind = a.IntN(4)
	}
	switch {
	case kind == 0 && len(a.columns) < 5:
		a.columns, a.numbers[free] = append(a.columns, free), a.count
		return fmt.Sprintf("alter table t add column %s bigint default %d", free, a.count)
	case kind == 1 && len(a.columns) > 1:
		a.columns, a.dropped = slices.Delete(a.columns, place, place+1), true
		return "alter table t drop column " + column
	case kind <= 3:
		a.columns[place], a.numbers[free] = free, a.numbers[column]
		return fmt.Sprintf("alter table t rename column %s to %s", column, free)
	case kind == 4 && a.postgres:
		return fmt.Sprintf("alter table t alter %s type %s using %[1]s::bigint + 1000", column, []string{"bigint", "text", "integer"}[a.IntN(3)])
	case kind == 5:
		return fmt.Sprintf("insert into t (sdo_gid, %s) values (%d, %[2]d)", column, a.count)
	case kind == 6:
		return "delete from t where sdo_gid = (select min(sdo_gid) from t) and (select count(*) from t) > 3"
	}
	return fmt.Sprintf("update t set %s = %d where sdo_gid %% 2 = %d", column, a.count, a.IntN(2))
}

// Whatever plain SQL does between two looks, queries and the feed's readers end with what the table holds.
func TestRandomAlterations(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		s.Check(s.TryLoad("t", layer.Create, sdo.Schema{Fields: []sdo.Field{{Name: "a", Type: sdo.Integer}}}, &sdo.Batch{Columns: make([]sdo.Column, 1)}))
		at, copied := register(s, "t"), follower{}
		a := &alterer{Rand: rand.New(rand.NewPCG(15, 1)), postgres: testenv.IsPostgres(s.Location), columns: []string{"a"}, numbers: map[string]int{}}
		ids := map[int]int64{}
		for range 25 {
			var statements []string
			a.dropped = false
			for range 1 + a.IntN(8) {
				statements = append(statements, a.statement())
				if a.postgres {
					s.SQL(statements[len(statements)-1])
				} else {
					s.SQL("pragma writable_schema = on;" + statements[len(statements)-1])
				}
				if a.IntN(8) == 0 {
					feed(s, at, "another") // which captures, and does not look at t
				}
			}
			var lines []string
			want := follower{}
			for _, row := range s.SQL("select sdo_gid, coalesce(cast(" + strings.Join(a.columns, " as text), '∅'), coalesce(cast(") + " as text), '∅') from t order by 1") {
				lines, want[row[0]] = append(lines, strings.Join(row, "|")), map[string]string{}
				for i, value := range row[1:] {
					if value != "∅" {
						want[row[0]][a.columns[i]] = value
					}
				}
			}
			if got, _ := s.Features("t"); !slices.Equal(got, lines) {
				t.Fatalf("after %q a query gives %v, want %v", statements, got, lines)
			}
			var records []lcr.Record
			records, at = feed(s, at, "t")
			for i := range records {
				copied.apply(&records[i])
			}
			if !maps.EqualFunc(copied, want, maps.Equal) {
				t.Fatalf("after %q a reader has %v, want %v", statements, copied, want)
			}
			for name, id := range columnIDs(s) {
				known, seen := ids[a.numbers[name]]
				if seen && known != id || !seen && slices.Contains(slices.Collect(maps.Values(ids)), id) {
					t.Fatalf("after %q column %s has the id %d; before, they were %v", statements, name, id, ids)
				}
				ids[a.numbers[name]] = id
			}
		}
	})
}
