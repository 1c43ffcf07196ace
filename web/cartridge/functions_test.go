package cartridge

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/layer/live"
)

const published = `
create schema web;
create domain web.html as text;
create domain web."image/png" as bytea;
create table notes (body text primary key);
create function web.hello(who text, mark char(1) default '!') returns web.html language sql as $$ select '<p>' || who || mark $$;
comment on function web.hello is 'Greets <you>.';
create function web.lines() returns setof web.html language sql as $$ values ('a'::web.html), ('b') $$;
create function web.plain(said text default null) returns text language sql as $$ select said $$;
create function web.picture() returns web."image/png" language sql as $$ select '\x504e47'::bytea $$;
create function web.total(variadic n int[]) returns jsonb language sql as $$ select jsonb_build_object('sum', sum(x)) from unnest(n) x $$;
create function web.area(r float8) returns float8 language sql as $$ select 3 * r * r $$;
create function web.area(w float8, h float8) returns float8 language sql as $$ select w * h $$;
create function web.upto(n int) returns table (i int) language sql as $$ select generate_series(1, n) $$;
create function web.halves(out low int, n int, out r int) language sql as $$ select n / 2, n - n / 2 $$;
create function web."odd ""name"""("a b" date) returns date language sql as $$ select "a b" + 1 $$;
create function web.places(n int) returns table (name text, tags int[], geometry text) language sql as
	$$ select * from (values ('a', array[1, 2], 'POINT (4 52)'), (null, null, null)) v limit n $$;
create function web.binary() returns table (geometry bytea) language sql as $$ select '\x0101000000000000000000f03f0000000000000040'::bytea $$;
create function web.spots_from(least_n int) returns setof spots language sql as $$ select * from spots where n >= least_n $$;
create function web.note(body text) returns void language sql as $$ insert into notes values (body) $$;
create function web.refuse() returns int language plpgsql as $$ begin raise exception 'not today'; end $$;
create function web.broken() returns int language plpgsql as $$ begin return (select 1 from private_table); end $$;
create function web.slow() returns void language sql as $$ select pg_sleep(60) $$;
create function web.sticky() returns text language sql as $$ select current_setting('work_mem') || set_config('work_mem', '77MB', false) $$;
create function web._helper() returns int language sql as 'select 1';
create function web.unnamed(int) returns int language sql as 'select 1';
create function web.anything(x anyelement) returns int language sql as 'select 1';
create function web.fired() returns trigger language plpgsql as 'begin return new; end';
create function public.unpublished() returns int language sql as 'select 1';
`

func TestFunctions(t *testing.T) {
	ctx := context.Background()
	s := storetest.Open(t, testenv.Postgres(t))
	s.Load("spots", "EPSG:3857", storetest.Parse("POINT (1 1)", "POINT (0 0)")...)
	s.SQL(published)
	live := testenv.Must(live.Open(ctx, s.Store))
	defer live.Close()
	h := testenv.Must(OpenFunctions(ctx, live, s.Location, "web", 0))
	defer h.Close()

	const quoted = `'); drop table notes; --`
	expect(t, h, []exchange{
		{"GET /functions/hello?who=Ana&access_token=x", 200, "text/html; charset=utf-8 <p>Ana!"},
		{"POST /functions/hello?mark=%3F who=Ana", 200, "<p>Ana?"},
		{"GET /functions/lines", 200, "text/html; charset=utf-8 ab"},
		{"GET /functions/plain?said=" + url.QueryEscape(quoted), 200, "text/plain; charset=utf-8 " + quoted},
		{"GET /functions/plain", 404, ""},
		{"GET /functions/picture", 200, "image/png PNG"},
		{"GET /functions/total?n=1&n=20", 200, `application/json {"sum": 21}`},
		{"GET /functions/area?r=2", 200, " 12\n"},
		{"GET /functions/area?h=2&w=4", 200, " 8\n"},
		{"GET /functions/upto?n=2", 200, `[{"i":1},` + "\n" + `{"i":2}]`},
		{"GET /functions/upto?n=0", 200, "[]"},
		{"GET /functions/halves?n=5", 200, ` {"low":2,"r":3}`},
		{"GET /functions/odd%20%22name%22?a+b=2000-02-28", 200, `"2000-02-29"`},
		{"GET /functions/places?n=2", 200, `"properties":{"name":"a","tags":[1,2]}`},
		{"GET /functions/places?n=2", 200, `"coordinates":[4,52]`},
		{"GET /functions/places?n=2", 200, `"geometry":null`},
		{"GET /functions/places?n=0", 200, `application/geo+json {"type":"FeatureCollection"`},
		{"GET /functions/binary", 200, `"coordinates":[1,2]`},
		{"GET /functions/spots_from?least_n=1", 200, `"coordinates":[0,0]`},
		{"GET /functions/spots_from?least_n=1", 200, `"id":2`},

		{"GET /functions/hello", 400, "needs the parameter who"},
		{"GET /functions/hello?who=a&who=b", 400, "one value"},
		{"GET /functions/hello?whom=a", 400, "it takes (who, mark)"},
		{"GET /functions/hello?who=%ff", 400, "UTF-8"},
		{"GET /functions/upto?n=many", 400, "invalid input syntax"},
		{"GET /functions/refuse", 400, "not today"},
		{"GET /functions/broken", 500, "its log has the reason"},
		{"GET /functions/note?body=a", 405, "needs POST"},
		{"POST /functions/note body=a", 401, "token"},
		{"DELETE /functions/note", 405, ""},
		{"GET /functions", 200, `"parameters":[{"name":"who","type":"text","required":true},{"name":"mark","type":"bpchar","required":false}]`},
		{"GET /functions/?f=html", 200, "Greets &lt;you&gt;."},
	}...)
	index := ask(h, "GET /functions").Body.String()
	for _, name := range strings.Fields("_helper unnamed anything fired unpublished public.unpublished version %00") {
		expect(t, h, exchange{"GET /functions/" + name, 404, ""})
		if strings.Contains(index, name) {
			t.Errorf("the index has %s", name)
		}
	}

	writer := granted(h, auth.Rights{Write: []string{"functions/note", "functions/sticky"}})
	expect(t, writer, exchange{"POST /functions/note body=a", 204, ""}, exchange{"POST /functions/note body=a", 409, ""},
		exchange{"GET /functions/note?body=b", 405, ""}, exchange{"GET /functions/area?r=1", 403, ""},
		exchange{"POST /functions/sticky", 200, "77MB"}, exchange{"POST /functions/sticky", 200, " 4MB77MB"})
	if rows := s.SQL("select body from notes"); len(rows) != 1 || rows[0][0] != "a" {
		t.Errorf("the notes are %v", rows)
	}
	if index := ask(writer, "GET /functions").Body.String(); strings.Contains(index, "hello") || !strings.Contains(index, "note") {
		t.Errorf("a token's index is %s", index)
	}

	s.SQL("select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = current_database() and application_name = 'cartouche functions'")
	expect(t, h, exchange{"GET /functions/area?r=1", 200, "3"})

	hasty := testenv.Must(OpenFunctions(ctx, live, s.Location, "web", 300*time.Millisecond))
	defer hasty.Close()
	expect(t, hasty, exchange{"GET /functions/slow", 504, "time limit"})

	for location, schema := range map[string]string{s.Location: "wbe", s.Location + "#": "pg_catalog", "store.db": "web"} {
		if _, err := OpenFunctions(ctx, live, location, schema, 0); err == nil {
			t.Errorf("schema %s was published", schema)
		}
	}
}
