package postgis

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"cartouche/crs"
	"cartouche/internal/option"
	"cartouche/layer/driver"
)

// sridOf returns a column's SRID, and whether the database holds every row to it.
// If not, it is that of the first geometry, or -1 if there is none.
func sridOf(ctx context.Context, conn driver.Tx, r relation, c column) (srid int, declared bool, err error) {
	found, err := driver.Value[string](ctx, conn, `select coalesce(nullif(postgis_typmod_srid($1::int), 0), (
			select substring(pg_get_constraintdef(oid) from '= (\d+)\)\)$')::int from pg_constraint where conrelid = $2::oid and contype = 'c'
			and regexp_replace(pg_get_constraintdef(oid), '\d+\)\)$', '') = format('CHECK ((st_srid(%I) = ', $3::text) limit 1))::text`,
		int64(c.typmod), r.oid, c.name)
	declared = found != ""
	if !declared && err == nil {
		found, err = driver.Value[string](ctx, conn,
			fmt.Sprintf("select st_srid(%s::geometry)::text from %s where %[1]s is not null limit 1",
				driver.Quote(c.name), r.sql()))
	}
	if err != nil {
		return 0, false, err
	}
	srid, err = strconv.Atoi(cmp.Or(found, "-1"))
	return srid, declared, err
}

// systemOf returns the system that an SRID stands for, which is nil for none.
func systemOf(ctx context.Context, conn driver.Tx, srid int) (*crs.CRS, error) {
	if srid <= 0 {
		return nil, nil
	}
	row, found, err := driver.One[struct{ Code, SRText string }](ctx, conn, `select upper(auth_name) || ':' || auth_srid as code,
		srtext::text from spatial_ref_sys where srid = $1::int`, int64(srid))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, &unknownSRID{fmt.Errorf("SRID %d is not in spatial_ref_sys", srid)}
	}
	system, err := crs.Parse(row.Code)
	if err != nil {
		system, err = crs.Parse(row.SRText)
	}
	if err != nil {
		return nil, &unknownSRID{fmt.Errorf("SRID %d: %w", srid, err)}
	}
	return system, nil
}

type unknownSRID struct{ error }

// sridFor returns the SRID of a system. It adds one that spatial_ref_sys lacks.
func (d *Database) sridFor(ctx context.Context, conn driver.Tx, system *crs.CRS) (int, error) {
	if system == nil {
		return 0, nil
	}
	authority, number := system.Code()
	code, definition := int64(number), system.WKT()
	found, err := driver.Value[string](ctx, conn, `select srid::text from spatial_ref_sys where case $1::int when 0 then srtext = $2::text else upper(auth_name) = $3::text and auth_srid = $1::int end
		order by srid <> $1::int, srid limit 1`, code, definition, authority)
	if found == "" && err == nil {
		// PostGIS leaves the numbers from 910000 to 998999 to its users.
		found, err = driver.Value[string](ctx, conn, `insert into spatial_ref_sys (srid, auth_name, auth_srid, srtext)
			select greatest(max(srid) + 1, 910000), nullif($3::text, ''), nullif($1::int, 0), $2::text from spatial_ref_sys returning srid::text`, code, definition, authority)
		if err != nil {
			return 0,
				option.Errorf("PostGIS does not know the system %.80q, and adding it failed; choose another with --crs: %w",
					system.Name(), err)
		}
		d.notify(fmt.Sprintf("%.80q becomes SRID %s in spatial_ref_sys", system.Name(), found))
	}
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(found)
}
