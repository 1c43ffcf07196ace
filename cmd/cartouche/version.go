package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"cartouche/layer"

	"github.com/urfave/cli/v2"
)

// release is the version that this source is, or is on its way to being. Only a
// clean checkout of its tag builds a program that goes by it with no "-dev".
const release = "0.2.0"

// build says what the program was made from. What Go did not record is left out.
type build struct {
	Version   string `json:"version"`
	Commit    string `json:"commit,omitempty"`
	Committed string `json:"committed,omitempty"`
	Modified  bool   `json:"modified,omitempty"`
	Format    int    `json:"stored_format"`
	Go        string `json:"go"`
	Platform  string `json:"platform"`
}

func thisBuild() build {
	info, _ := debug.ReadBuildInfo()
	return describeBuild(cmp.Or(info, &debug.BuildInfo{}))
}

func describeBuild(info *debug.BuildInfo) build {
	b := build{Version: release, Format: layer.Format, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info.Main.Version != "v"+release {
		b.Version += "-dev"
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			b.Commit = setting.Value
		case "vcs.time":
			b.Committed = setting.Value
		case "vcs.modified":
			b.Modified = setting.Value == "true"
		}
	}
	return b
}

// day returns the date of the commit.
func (b build) day() string {
	day, _, _ := strings.Cut(b.Committed, "T")
	return day
}

func (b build) String() string {
	source := "commit not recorded"
	if b.Commit != "" {
		source = fmt.Sprintf("commit %.12s of %s", b.Commit, b.day())
	}
	if b.Modified {
		source += ", with changes"
	}
	return fmt.Sprintf("cartouche %s (%s)\nstored format %d\n%s %s", b.Version, source, b.Format, b.Go, b.Platform)
}

func versionCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "version", Usage: "print the version, the commit, the stored format and the platform",
		Description: examples("version", "--version --json"), Flags: []cli.Flag{jsonFlag()}, Before: withoutStore,
		Action: func(cx *cli.Context) error {
			if _, err := arguments(cx, 0, 0); err != nil {
				return err
			} else if cx.Bool("json") {
				return c.printJSON(thisBuild())
			}
			_, err := fmt.Fprintln(c.stdout, thisBuild())
			return err
		},
	}
}
