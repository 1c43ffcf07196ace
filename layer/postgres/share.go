package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

const (
	awaitLocks = "set local lock_timeout to default"
	// passLocks leaves time for another server's commit.
	passLocks = "set local lock_timeout = '20ms'"
)

func (t *tx) Share(ctx context.Context, tables ...driver.Table) error {
	if t.distributed { // see citusSettings
		return errors.ErrUnsupported
	}
	return t.Exec(ctx, awaitLocks+";"+lock(tables, "row exclusive")+";"+passLocks)
}

func (t *tx) Await(ctx context.Context) error { return t.Exec(ctx, awaitLocks) }

func (t *tx) Hold(ctx context.Context, table driver.Table, condition string) (*sdo.Batch, error) {
	return t.scan(ctx, table, condition, t.holding(""))
}

// holding ends a query that locks its rows. Citus cannot, and there the layer is frozen.
func (t *tx) holding(which string) string {
	if t.distributed {
		return ""
	}
	return " for no key update" + which
}

// Revision goes by the transactions that last wrote the tables' rows of the catalogue.
func (t *tx) Revision(tables ...driver.Table) string {
	which := driver.List(tables, func(t driver.Table) string { return driver.Literal(driver.Quote(t.Name)) + "::regclass" })
	return fmt.Sprintf(`array(select xmin from pg_class where oid in (%[1]s)
		union all select xmin from pg_attribute where attrelid in (%[1]s) and attnum > 0
		union all select xmin from pg_trigger where tgrelid in (%[1]s))::text`, which)
}

func (t *tx) Inspected() func(driver.Tx) {
	known := maps.Clone(t.foreign)
	return func(other driver.Tx) {
		for table, columns := range known {
			other.(*tx).setForeign(table, columns)
		}
	}
}
