package layer_test

import (
	"reflect"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/sdo"
)

func inTransaction(t *testing.T, test func(*testing.T, driver.Tx)) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		tx := testenv.Must(s.Begin(t.Context()))
		defer tx.Close()
		s.Check(tx.Conn().Exec(t.Context(), `create table notes (note_id bigint primary key, body text not null, tags text, n bigint);
			insert into notes values (1, 'a', '["x"]', null), (2, 'b', 'no', 0)`))
		test(t, tx.Conn())
	})
}

func TestRowsAreReadByName(t *testing.T) {
	inTransaction(t, func(t *testing.T, conn driver.Tx) {
		type note struct {
			NoteID int64
			Text   string   `db:"body"`
			Tags   []string `db:",json"`
			N      *int64
		}
		ctx := t.Context()
		got := testenv.Must(driver.All[note](ctx, conn, "select n, tags, body, note_id from notes where note_id = $1", int64(1)))
		if want := []note{{1, "a", []string{"x"}, nil}}; !reflect.DeepEqual(got, want) {
			t.Errorf("got %v", got)
		}
		if n, found, err := driver.One[*int64](ctx, conn, "select n from notes where note_id = 2"); !found || n == nil || err != nil {
			t.Errorf("zero: %v, %v, %v", n, found, err)
		}
		if _, found, err := driver.One[string](ctx, conn, "select body from notes where note_id = 3"); found || err != nil {
			t.Errorf("no row: %v, %v", found, err)
		}
		type columns struct {
			N sdo.Column `db:"n,integer"`
		}
		c := testenv.Must(driver.Columns[columns](ctx, conn, "select n from notes order by note_id"))
		if c.N.Len() != 2 || !c.N.IsNull(0) || c.N.IsNull(1) {
			t.Errorf("columns: %+v", c)
		}
		for sql, want := range map[string]string{
			"select note_id, body as other from notes": `no field for the column "other"`,
			"select note_id, tags from notes":          "column tags of the row with note_id 2",
		} {
			if _, err := driver.All[note](ctx, conn, sql); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", sql, err)
			}
		}
	})
}

func TestBothDatabasesClassifyRefusalsAlike(t *testing.T) {
	for values, duplicate := range map[string]bool{"(1, 'c')": true, "(3, null)": false} {
		inTransaction(t, func(t *testing.T, conn driver.Tx) {
			err := conn.Exec(t.Context(), "insert into notes (note_id, body) values "+values)
			if !layer.IsConstraint(err) || !driver.IsRejected(err) || driver.IsTransient(err) || driver.IsDuplicate(err) != duplicate {
				t.Errorf("%s: state %q: %v", values, driver.State(err), err)
			}
		})
	}
}
