package postgres

import (
	"context"
	"fmt"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

func (t *tx) Retype(ctx context.Context, table driver.Table, f sdo.Field) error {
	return t.Exec(ctx, fmt.Sprintf("alter table %s alter column %s type %s using null",
		driver.Quote(table.Name), driver.Quote(f.Name), t.TypeName(f.Type)))
}
