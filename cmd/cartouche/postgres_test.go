package main

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"runtime"
	"strings"
	"testing"

	"cartouche/internal/testenv"
)

func TestBehindAPoolOfOne(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4)) // so that a scan wants more connections
	sh := newShell(t, testenv.Pooled(t, testenv.Postgres(t)))
	sh.ok("load", "shops.csv")
	sh.ok("load", "districts.geojson")
	sh.sql(`insert into shops_sdogeom (sdo_gid, sdo_eseq, sdo_etype, sdo_seq, sdo_x1, sdo_y1) select 20000 * n, 0, 1, 0, 1, 1 from generate_series(1, 9) n`)
	t.Setenv("CARTOUCHE_CACHE", t.TempDir())
	sh.prints("17\n", "export", "shops", "--count")

	sh.ok("fence", "add", "gate", "--watch", "shops", "--bbox", "9,9,11,11", "--queue", "events")
	sh.ok("update", "shops", "--id", "1", "--wkt", "POINT (10 10)")
	if events := sh.ok("queue", "dequeue", "events", "--all"); strings.Count(events, `"event":"enter"`) != 1 {
		t.Errorf("the events are %s", events)
	}
	sh.ok("join", "shops", "districts", "--fields", "left.name", "--into", "placed")
	sh.prints("7\n", "export", "placed", "--count")

	sh.ok("checkout", "--layers", "districts", "van.db")
	sh.ok("--db", "van.db", "delete", "districts", "--id", "1")
	sh.ok("delete", "districts", "--id", "2")
	sh.ok("--db", "van.db", "sync")
	sh.prints("2", "export", "districts", "--count")
	sh.prints("2", "--db", "van.db", "export", "districts", "--count")
}

func TestARoleWithNoTempRight(t *testing.T) {
	admin := newShell(t, testenv.Postgres(t))
	location, role := testenv.Must(url.Parse(admin.db)), fmt.Sprintf("role_%x", rand.Uint64())
	admin.sql(fmt.Sprintf("revoke temporary on database %s from public; create role %s login password 'secret'; create schema authorization %[2]s", location.Path[1:], role))
	t.Cleanup(func() { admin.sql("drop owned by " + role + " cascade; drop role " + role) })
	location.User = url.UserPassword(role, "secret")
	sh := newShell(t, location.String())
	sh.ok("load", "shops.csv")
	sh.sql("alter table shops add code uuid")
	sh.ok("update", "shops", "--id", "1", "--set", "code=A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11")
	sh.ok("add", "shops", "--set", "code=b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
	sh.ok("load", "shops.csv", "--upsert", "name")
	sh.prints("2\n", "export", "shops", "--where", "code like '_0eebc99%'", "--count")
}
