package layer

import (
	"context"
	"strings"

	"cartouche/layer/driver"
)

// identifyRows gives a replica identity to those of the store's tables on PostgreSQL that have
// no key. Under a publication FOR ALL TABLES they could not otherwise be updated.
func (s *session) identifyRows(ctx context.Context) error {
	if s.store.IsEmbedded() {
		return nil
	}
	statements, err := driver.All[string](ctx, s.conn, `select format('alter table %s replica identity full', oid::regclass)
		from pg_class t where relnamespace = (select relnamespace from pg_class where oid = 'cartouche_store'::regclass)
		and relkind = 'r' and relreplident = 'd' and not exists (select from pg_index where indrelid = t.oid and indisprimary)
		and relname::text in (select table_name || $1 from cartouche_layers
			union all select 'cartouche_' || unnest('{store,capture,settings,arrivals,epoch}'::text[]))`, layerSuffix)
	if err != nil || len(statements) == 0 {
		return err
	}
	return s.conn.Exec(ctx, strings.Join(statements, ";"))
}
