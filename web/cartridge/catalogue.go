package cartridge

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"cartouche/web/internal/httpx"
	"github.com/jackc/pgx/v5"
)

// function is a published function, as PostgreSQL's catalogue describes it.
type function struct {
	Name        string      `json:"name"`
	Description string      `json:"description,omitempty"`
	Href        string      `json:"href" db:"-"`
	Parameters  []parameter `json:"parameters"`
	Returns     string      `json:"returns"`

	Set bool `json:"-"`
	// Type is the result's own name, and Base is that of the type under a domain.
	Type string `json:"-"`
	Base string `json:"-"`
	// Columns is empty unless the result is rows. Table names the table whose rows they are.
	Columns []string `json:"-"`
	Table   string   `json:"-"`
}

type parameter struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Required bool   `json:"required"`
	// Repeated says that it is an array, which takes a value each time it is given.
	Repeated bool `json:"repeated,omitempty"`
	Variadic bool `json:"variadic,omitempty"`
}

// describeFunctions leaves out what cannot be called by name from a URL, what
// the role may not run, and what an extension put in the schema.
const describeFunctions = `
select p.proname::text as name, coalesce(pg_catalog.obj_description(p.oid, 'pg_proc'), '') as description,
	coalesce(a.parameters, '[]') as parameters, pg_catalog.pg_get_function_result(p.oid) as returns, p.proretset as set,
	t.typname::text as type, coalesce(base.typname, t.typname)::text as base,
	coalesce(c.columns, a.columns, '{}') as columns, coalesce(r.relname::text, '') as table
from pg_catalog.pg_proc p
join pg_catalog.pg_namespace n on n.oid = p.pronamespace
join pg_catalog.pg_type t on t.oid = p.prorettype
left join pg_catalog.pg_type base on base.oid = t.typbasetype
left join pg_catalog.pg_class r on r.oid = t.typrelid and r.relkind = 'r' and pg_catalog.pg_table_is_visible(r.oid)
cross join lateral (
	select array_agg(attname::text order by attnum) as columns
	from pg_catalog.pg_attribute where attrelid = t.typrelid and attnum > 0 and not attisdropped) c
cross join lateral (
	select json_agg(json_build_object('name', name, 'type', pg_catalog.format_type(type, -1), 'repeated', repeated,
			'required', inputs <= p.pronargs - p.pronargdefaults, 'variadic', mode = 'v') order by place) filter (where input) as parameters,
		array_agg(name order by place) filter (where mode in ('o', 'b', 't')) as columns,
		bool_or(coalesce(name, '') = '' or pseudo) as unfit
	from (select arg.*, input, count(*) filter (where input) over (order by place) as inputs,
			at.typtype = 'p' as pseudo, at.typcategory = 'A' as repeated
		from unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargmodes, p.proargnames) with ordinality arg(type, mode, name, place)
		join pg_catalog.pg_type at on at.oid = arg.type
		cross join lateral (select coalesce(mode, 'i') in ('i', 'b', 'v') as input) i) args) a
where n.nspname = $1 and ($2 = '' or p.proname::text = $2) and p.prokind = 'f' and p.proname !~ '^_' and a.unfit is not true
	and (t.typtype <> 'p' or t.typname = 'void' or a.columns is not null)
	and pg_catalog.has_schema_privilege(n.oid, 'usage') and pg_catalog.has_function_privilege(p.oid, 'execute')
	and not exists (select from pg_catalog.pg_depend where classid = p.tableoid and objid = p.oid and deptype = 'e')
order by p.proname, p.pronargs, p.oid`

// lookUp returns the functions of one name or, for "", of any.
func (f *Functions) lookUp(ctx context.Context, tx pgx.Tx, name string) ([]function, error) {
	rows, _ := tx.Query(ctx, describeFunctions, f.schema, name) // rows has the error too
	return pgx.CollectRows(rows, pgx.RowToStructByName[function])
}

// choose returns the first of some namesakes that takes the values.
func choose(namesakes []function, values url.Values) (*function, error) {
	var misfit error
	for i := range namesakes {
		if misfit = namesakes[i].check(values); misfit == nil {
			return &namesakes[i], nil
		}
	}
	return nil, misfit
}

func (fn *function) check(values url.Values) error {
	var names []string
	for _, p := range fn.Parameters {
		names = append(names, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(names, name) {
			return httpx.Errorf(http.StatusBadRequest, "%s has no parameter %.80q; it takes (%s)",
				fn.Name, name, strings.Join(names, ", "))
		}
	}
	for _, p := range fn.Parameters {
		if given := len(values[p.Name]); given == 0 && p.Required {
			return httpx.Errorf(http.StatusBadRequest, "%s needs the parameter %s, of type %s", fn.Name, p.Name, p.Type)
		} else if given > 1 && !p.Repeated {
			return httpx.Errorf(http.StatusBadRequest, "%s takes one value for %s", fn.Name, p.Name)
		}
	}
	return nil
}

// call returns the SQL that calls the function, and the values to bind. Every
// name in the SQL is the catalogue's, never the request's.
func (fn *function) call(schema string, values url.Values) (sql string, bound []any) {
	var arguments []string
	for _, p := range fn.Parameters {
		given := values[p.Name]
		if len(given) == 0 {
			continue
		}
		argument := fmt.Sprintf("%s => $%d::text", pgx.Identifier{p.Name}.Sanitize(), len(bound)+1)
		if p.Repeated {
			argument, bound = argument+"[]", append(bound, given)
		} else {
			bound = append(bound, given[0])
		}
		if p.Variadic {
			argument = "variadic " + argument
		}
		arguments = append(arguments, argument+"::"+p.Type)
	}
	return pgx.Identifier{schema, fn.Name}.Sanitize() + "(" + strings.Join(arguments, ", ") + ")", bound
}
