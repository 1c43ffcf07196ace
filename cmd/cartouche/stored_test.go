package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/internal/testenv"
)

// testdata/format1 has two sites as format 1 stores them: hq, a dump of PostgreSQL,
// and north, a file. They must open whole for good, so once a release has written
// format 1, neither they nor what is expected of them may change.

const everyType = `name,n,x,ok,day,at,instant,extra,raw,wkt
"Å ""b""",-9007199254740993,0.1,true,2024-02-29,2024-02-29T01:02:03.000004,2024-02-29T01:02:03Z,"{""a"":[1]}",\x00ff,POINT ZM (1 2 3 4)
,,,,,,,,,"MULTIPOLYGON (((0 0,9 0,9 9,0 9,0 0),(1 1,1 2,2 2,1 1)),((20 20,21 20,21 21,20 20)))"
c,1,1e-300,false,,,,,,"GEOMETRYCOLLECTION (POINT EMPTY,LINESTRING (0 0,1 1,2 0))"
d,2,,,,,,,,`

// storedFolder is the folder of testdata that storedFile names the files of.
var storedFolder = "format1"

func storedFile(name string) string {
	return filepath.Join(testenv.Root(), "cmd/cartouche/testdata", storedFolder, name)
}

// at returns the shell with another store.
func (sh shell) at(db string) *shell {
	sh.db = db
	return &sh
}

// line runs a command, given as a shell would take it, on the shell's store.
func (sh *shell) line(command string) string {
	sh.Helper()
	return strings.TrimSpace(sh.ok(append([]string{"--db", sh.db}, splitCommand(command)...)...))
}

func (sh *shell) shows(command string, want ...string) {
	sh.Helper()
	if got := sh.line(command); got != strings.Join(want, "\n") {
		sh.Errorf("at %s, %s shows\n%s\nwant\n%s", sh.db, command, got, strings.Join(want, "\n"))
	}
}

func (sh *shell) runTool(name string, args ...string) []byte {
	sh.Helper()
	var messages bytes.Buffer
	command := exec.Command(testenv.Tool(sh, name), args...)
	command.Stderr = &messages
	output, err := command.Output()
	if err != nil {
		sh.Fatalf("%s: %v: %s", name, err, &messages)
	}
	return output
}

func TestFormat1OpensWhole(t *testing.T) {
	hq := newShell(t, testenv.Postgres(t))
	north := hq.at("north.db")
	hq.runTool("psql", "-q", "-v", "ON_ERROR_STOP=1", "-f", storedFile("hq.sql"), hq.db)
	file := testenv.Must(gzip.NewReader(strings.NewReader(hq.read(storedFile("north.db.gz")))))
	if err := os.WriteFile(north.db, testenv.Must(io.ReadAll(file)), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, sh := range []*shell{hq, north} {
		sh.line("verify")
		sh.shows("export samples --fields name,n,x,ok,day,at,instant,extra,raw,geometry", strings.Replace(everyType, ",wkt", ",geometry", 1))
		sh.shows("window samples --bbox 20,20,21,21 --count", "1")
		sh.shows("export samples --where 'name is not null' --sort name --limit 1 --fields sdo_gid", "sdo_gid", "1") // by NLS_SORT
		if tokens := sh.line("token list --json"); !strings.Contains(tokens, `"clerk"`) || !strings.Contains(tokens, `"samples"`) {
			t.Errorf("at %s the tokens are %s", sh.db, tokens)
		}
		// One record was captured before the store was saved, and one was not.
		if records := sh.line("changes samples --reader audit"); strings.Count(records, `"operation":"update"`) != 2 || !strings.Contains(records, `"n":7`) {
			t.Errorf("at %s the reader gets %s", sh.db, records)
		}
		sh.shows("queue dequeue jobs", `{"job":"urgent"}`)
		sh.shows("queue dequeue jobs --all", `{"job":"plain"}`)
		sh.shows("queue dequeue jobs_exceptions --transform 'job, reason'", `{"job":"late","reason":"it expired"}`)
		sh.shows("queue history jobs", `{"job":"plain"}`, `{"job":"urgent"}`, `{"job":"done"}`)
		if stats := sh.line("queue stats jobs --json"); !strings.Contains(strings.ReplaceAll(stats, " ", ""), `"waiting":1`) {
			t.Errorf("at %s the delayed message is gone: %s", sh.db, stats)
		}
		sh.line(`queue enqueue news '{"level":9}'`)
		sh.shows("queue dequeue news --consumer desk --all", `{"doubled":10}`, `{"doubled":18}`)
		sh.shows("queue dequeue alerts --all --transform 'event, gid'", `{"event":"inside","gid":3}`, `{"event":"inside","gid":3}`)
		if conflicts := sh.line("conflicts"); !strings.Contains(conflicts, "staff=11") {
			t.Errorf("at %s the conflicts are %s", sh.db, conflicts)
		}
	}
	// Each site has an edit that the other has not seen.
	north.line("link drop hq")
	north.line("link add hq " + hq.db)
	north.line("sync")
	north.line("compare town")
	for _, sh := range []*shell{hq, north} {
		sh.shows("export shops --where 'sdo_gid <= 3 or sdo_gid > 8' --fields sdo_gid,staff", "sdo_gid,staff", "1,12", "2,20", "1099511627777,30")
	}
}
