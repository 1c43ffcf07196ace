package main

import (
	"path/filepath"
	"regexp"
	"testing"

	"cartouche/internal/testenv"
)

// The commands that stand in tables have no output to compare.
func TestTheSwitchingPagesCommandsRun(t *testing.T) {
	sh := embedded(t)
	sh.followPage("docs/switching.md")
	sh.write("wells.ctl", "LOAD DATA INFILE * INTO TABLE wells FIELDS TERMINATED BY ',' (name, lon, lat)", "BEGINDATA", "a,1,2")
	commands := regexp.MustCompile("`cartouche ([^`]+)`").FindAllStringSubmatch(sh.read(filepath.Join(testenv.Root(), "docs", "switching.md")), -1)
	if len(commands) == 0 {
		t.Fatal("the page has no commands")
	}
	for _, command := range commands {
		sh.exits(exitDone, "", splitCommand(command[1])...)
	}
}
