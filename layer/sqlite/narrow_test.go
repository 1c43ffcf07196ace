package sqlite

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer/driver"
)

func TestAReaderParsesOnlyWhatItNeeds(t *testing.T) {
	for _, pageSize := range []int{512, 4096, 16384} {
		ctx, path := t.Context(), filepath.Join(t.TempDir(), "a b?#%.db")
		// The writer stays open, so that the pages are in the log.
		writer := testenv.Must(openWriter(path, 0))
		defer writer.close()
		write := func(sql string) {
			if err := writer.Exec(sql); err != nil {
				t.Fatal(err)
			}
		}
		write(fmt.Sprintf("pragma page_size = %d; pragma journal_mode = wal; pragma synchronous = off; begin", pageSize))
		for i := range 200 {
			write(fmt.Sprintf(`create table t%d (n unique /* %s */); create index by%[1]d on t%[1]d (-n); create table t%[1]d_sdogeom (x);
				create trigger on%[1]d after insert on t%[1]d begin select 1; end; insert into t%[1]d values (%[1]d)`, i, strings.Repeat("x", i*i/4)))
		}
		write("create table cartouche_store (n); insert into cartouche_store values (-1); commit; analyze")

		db := testenv.Must(Open(path))
		defer db.Close()
		value := func(conn driver.Tx, sql string) int64 {
			return testenv.Must(driver.Value[int64](ctx, conn, sql))
		}
		reader := testenv.Must(db.Begin(ctx, driver.Read))
		write("update t150 set n = 0; drop table t160")
		if n := value(reader, "select t150.n + cartouche_store.n from t150, cartouche_store"); n != 149 {
			t.Errorf("the reader's snapshot gives %d", n)
		}
		if n := value(reader, "select count(*) from pragma_table_list"); pageSize >= minPage && n > 200 {
			t.Errorf("with pages of %d bytes the reader knows %d tables", pageSize, n)
		}
		if n := value(reader, "select count(*) from sqlite_schema where name like 't%'"); n != 400 {
			t.Errorf("sqlite_schema shows %d tables", n)
		}
		reader.Rollback()

		reader = testenv.Must(db.Begin(ctx, driver.Read))
		if _, err := reader.Query(ctx, nil, "select * from t160"); !errors.Is(err, driver.ErrNoTable) {
			t.Errorf("a dropped table gives %v", err)
		}
		for i := int64(170); i < 200; i++ {
			if n := value(reader, fmt.Sprintf("select n from T%d", i)); n != i {
				t.Errorf("t%d has %d", i, n)
			}
		}
		reader.Rollback()

		own := testenv.Must(db.Begin(ctx, driver.Write))
		if err := errors.Join(own.Exec(ctx, "create table last (n); drop table t100"), own.Commit(ctx)); err != nil {
			t.Fatal(err)
		}
		db.Close()
		check := testenv.Must(db.Begin(ctx, driver.Write))
		if n := value(check, "select count(*) from sqlite_schema where name like 't%' and (select * from pragma_integrity_check) = 'ok'"); n != 398 {
			t.Errorf("after a write the file has %d sound tables", n)
		}
		check.Rollback()
	}
}
