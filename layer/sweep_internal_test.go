package layer

import (
	"fmt"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/sdo"
)

func TestASweepNumbersOnlyLongLogs(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, location string) {
		s, ctx := testenv.Must(Open(location, Options{Cache: t.TempDir()})), t.Context()
		defer s.Close()
		tx := testenv.Must(s.Begin(ctx))
		defer tx.Close()
		for _, name := range []string{"busy", "quiet"} {
			testenv.Must(tx.Load(ctx, name, sdo.Schema{}, Create, func(func(*sdo.Batch) error) error { return nil }))
		}
		if err := tx.Commit(ctx); err != nil {
			t.Fatal(err)
		}
		testenv.SQL(t, location, fmt.Sprintf(`insert into quiet values (1);
			with recursive gids(n) as (select 1 union all select n + 1 from gids where n <= %d) insert into busy select n from gids`, sweptEntries))
		s.Sweep(ctx)
		if left := testenv.SQL(t, location, "select count(*) from cartouche_changes where scn is null")[0][0]; left != "1" {
			t.Errorf("%s entries are pending, want 1", left)
		}
	})
}
