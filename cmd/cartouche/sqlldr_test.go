package main

import (
	"strings"
	"testing"
)

func (sh *shell) writeWells() {
	sh.write("wells.ctl", "OPTIONS (SKIP=1)", "LOAD DATA INFILE 'wells.csv' INTO TABLE WELLS",
		"FIELDS TERMINATED BY ',' (name, lon DECIMAL EXTERNAL, lat DECIMAL EXTERNAL)")
	sh.write("wells.csv", "name,lon,lat", "a,1,2", "b,east,4", "c,5,6")
}

func TestSqlldrMendsABadFile(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.writeWells()
		sh.exits(exitProblems, "wells.csv, line 3, column lon", "sqlldr", "scott/tiger", "wells", "direct=true")
		sh.exits(exitFailed, "must be empty", "sqlldr", "control=wells.ctl")
		sh.write("wells.bad", strings.Replace(strings.TrimSpace(sh.read("wells.bad")), "east", "3", 1))
		sh.exits(exitDone, "appended", "load", "--control", "wells.ctl", "--data", "wells.bad")
		sh.prints("name a b", "window", "wells", "--bbox", "0,0,4,5", "--fields", "name")
	})
}

func TestSqlldrExitStatuses(t *testing.T) {
	sh := embedded(t)
	sh.writeWells()
	sh.exits(exitFailed, "control=FILE", "sqlldr")
	sh.exits(exitFailed, `did you mean "errors"`, "sqlldr", "control=wells", "erors=1")
	sh.exits(exitNoFile, "none.ctl", "sqlldr", "control=none")
	sh.exits(exitNoFile, "none.dat", "sqlldr", "control=wells,", "data=none")
	sh.exits(exitNoFile, "no/wells.log", "sqlldr", "control=wells", "log=no/wells.log")
	sh.exits(exitNoFile, "no/wells.bad", "sqlldr", "control=wells", "bad=no/wells.bad")
	sh.exits(exitFailed, "the control file decides", "load", "--control", "wells.ctl", "--layer", "other")
	sh.exits(exitFailed, "both --x and --y", "load", "--control", "wells.ctl", "--x", "lon")
	sh.exits(exitFailed, "with --data", "load", "--control", "wells.ctl", "wells.csv")
	sh.exits(exitProblems, "stopped short", "load", "--control", "wells.ctl", "--errors", "0")
	sh.exits(exitFailed, "is undone", "load", "--control", "wells.ctl", "--errors", "0", "--replace")
	sh.prints("1", "export", "wells", "--count")
}

func TestSqlldrReports(t *testing.T) {
	sh := embedded(t)
	sh.writeWells()
	sh.write("job.par", "control=wells.ctl", "silent=all")
	if stdout, stderr, status := sh.try("sqlldr", "parfile=job.par"); stdout+stderr != "" || status != exitProblems {
		t.Errorf("a silent load exits with %d and says %q", status, stdout+stderr)
	}
	stdout, _, _ := sh.try("load", "--control", "wells.ctl", "--append", "--json")
	if want := `{"skipped":1,"read":3,"loaded":2,"rejected":1,"discarded":0,"tables":[{"name":"wells","layer":"wells","loaded":2}],`; !strings.HasPrefix(stdout, want) {
		t.Errorf("got %s", stdout)
	}
}
