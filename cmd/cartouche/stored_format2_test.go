package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer"
)

// testdata/format2 has all that testdata/format1 has, and the layer ledger. Once a release
// has written format 2, neither the files nor what is expected of them may change.

func useFormat(t *testing.T, format int) {
	before := storedFolder
	storedFolder = fmt.Sprint("format", format)
	t.Cleanup(func() { storedFolder = before })
}

// storedSites restores the two sites of a format.
func storedSites(t *testing.T, format int) (hq, north *shell) {
	useFormat(t, format)
	hq = newShell(t, testenv.Postgres(t))
	hq.runTool("psql", "-q", "-v", "ON_ERROR_STOP=1", "-f", storedFile("hq.sql"), hq.db)
	north = hq.at("north.db")
	unpacked := testenv.Must(io.ReadAll(testenv.Must(gzip.NewReader(strings.NewReader(hq.read(storedFile("north.db.gz")))))))
	hq.write(north.db, string(unpacked))
	return hq, north
}

func TestFormat2OpensWhole(t *testing.T) {
	t.Run("what format 1 has", func(t *testing.T) {
		useFormat(t, 2)
		TestFormat1OpensWhole(t)
	})
	hq, north := storedSites(t, 2)
	for sh, gid := range map[*shell]string{hq: "9", north: "1099511627778"} {
		sh.shows("export ledger --fields total", "total", "12345678901234567890.10")
		if records := sh.line("changes ledger --reader books"); !strings.Contains(records, `"column":"total","from":"amount"`) {
			t.Errorf("at %s the rename that came before the backup gives %s", sh.db, records)
		}
		sh.sql("insert into shops (name) values ('by SQL')")
		sh.shows(`export shops --where "name = 'by SQL'" --fields sdo_gid`, "sdo_gid", gid)
	}
}

// TestWriteStoredFormat makes the files of the present format, if $CARTOUCHE_WRITE_FORMAT is set.
func TestWriteStoredFormat(t *testing.T) {
	if os.Getenv("CARTOUCHE_WRITE_FORMAT") == "" {
		t.Skip("the stored files stay as they are")
	}
	useFormat(t, layer.Format)
	hq := newShell(t, testenv.Postgres(t))
	north := hq.at("north.db")
	hq.write("samples.csv", strings.Replace(everyType, "\nc,1,", "\nc,0,", 1))
	hq.write("ledger.csv", "gone,amount\nx,12345678901234567890.10\n")
	hq.line("load shops.csv")
	for _, sh := range []*shell{hq, north} {
		for _, command := range []string{
			"load samples.csv --type extra=json --type raw=binary",
			"token issue clerk --read samples --enqueue jobs",
			"changes samples --reader audit",
			"queue create jobs --order priority --retention forever",
			`queue enqueue jobs '{"job":"done"}'`, "queue dequeue jobs",
			`queue enqueue jobs '{"job":"plain"}' --correlation a`, `queue enqueue jobs '{"job":"urgent"}' --priority -1`,
			`queue enqueue jobs '{"job":"distant"}' --delay 30000d`, `queue enqueue jobs '{"job":"late"}' --expiration 1us`,
			"queue create news --multiple", "queue subscribe news desk --rule 'level > 1' --transform 'level * 2 as doubled'",
			`queue enqueue news '{"level":5}'`,
			"fence add yard --watch samples --bbox 1.5,-1,3,0.5 --events inside --queue alerts",
			"update samples --id 3 --set n=7", "capture run",
			"nls set NLS_SORT=GERMAN",
			"load ledger.csv --no-geometry --type amount=decimal", "alter ledger --drop-column gone", "changes ledger --reader books",
		} {
			sh.line(command)
		}
		sh.sql("alter table ledger rename column amount to total")
	}
	north.line("link add hq " + hq.db)
	north.line("replicate add town shops --from hq --two-way --name north --source-name hq")
	hq.line("update shops --id 1 --set staff=11")
	north.line("update shops --id 1 --set staff=12")
	north.line("sync")
	hq.sql("update shops set staff = 20 where sdo_gid = 2; update samples set n = 1 where sdo_gid = 3")
	north.line("add shops --set staff=30")
	north.line("delete shops --id 3")
	// The files name no place on the machine that made them.
	const move = "update cartouche_replicas set state = replace(state, '%s', '%s');"
	hq.sql(fmt.Sprintf(move, testenv.Must(filepath.Abs(north.db)), north.db))
	address, _, _ := strings.Cut(hq.db, "?")
	north.sql(fmt.Sprintf(move, address, "postgres://hq.example.org/gis") +
		"update cartouche_links set address = 'postgres://hq.example.org/gis'; update samples set n = 1 where sdo_gid = 3; vacuum")

	var dump, file bytes.Buffer
	for line := range bytes.Lines(hq.runTool("pg_dump", "--no-owner", hq.db)) {
		if !bytes.HasPrefix(line, []byte(`\restrict`)) && !bytes.HasPrefix(line, []byte(`\unrestrict`)) { // which older psql lacks
			dump.Write(line)
		}
	}
	packer := gzip.NewWriter(&file)
	testenv.Must(io.WriteString(packer, hq.read(north.db)))
	for _, err := range []error{packer.Close(), os.MkdirAll(storedFile(""), 0o777),
		os.WriteFile(storedFile("hq.sql"), dump.Bytes(), 0o666), os.WriteFile(storedFile("north.db.gz"), file.Bytes(), 0o666)} {
		if err != nil {
			t.Fatal(err)
		}
	}
}
