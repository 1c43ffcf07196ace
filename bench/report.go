package main

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A table prints each row as soon as it is known, and nothing if it has none.
type table struct {
	title   string
	columns []string
	begun   bool
}

func (t *table) add(cells ...string) {
	if !t.begun {
		t.begun = true
		fmt.Printf("\n## %s\n\n| %s |\n|%s\n", t.title, strings.Join(t.columns, " | "), strings.Repeat(" --- |", len(t.columns)))
	}
	fmt.Printf("| %s |%s\n", strings.Join(cells, " | "), strings.Repeat(" |", len(t.columns)-len(cells)))
}

func (b *bench) printHeading() {
	commit, err := output(b.ctx, "git", "describe", "--always", "--dirty")
	if err != nil {
		commit = "of an unknown commit"
	}
	fmt.Printf("# Cartouche benchmark\n\n- Machine: %s, %d cores, %s of memory, %s/%s\n",
		cmp.Or(procValue("cpuinfo", "model name"), "an unknown processor"), runtime.NumCPU(),
		cmp.Or(sizeText(machineMemory()), "an unknown amount"), runtime.GOOS, runtime.GOARCH)
	fmt.Printf("- Cartouche %s, built with %s\n", commit, runtime.Version())
	for _, name := range []string{postGIS, geoPandas, ogr2ogr} {
		absent := "not installed, and skipped"
		if b.noPeers {
			absent = "left out by -no-peers"
		}
		fmt.Printf("- %s: %s\n", name, cmp.Or(b.versions[name], absent))
	}
	if b.cluster == nil {
		fmt.Println("- PostgreSQL: not on PATH, so the rows that need it are skipped")
	}
	fmt.Printf("- Scale %g, seed %d, median of %d. Sizes in the rows' names are those of scale 1. A ratio is the best rival's time over ours.\n",
		b.scale, b.seed, b.runs)
	if b.reusePeers {
		fmt.Println("- **For tuning only: times marked (reused) come from an earlier run.**")
	}
}

func printMean(ratios []float64) {
	if len(ratios) == 0 {
		return
	}
	var sum float64
	for _, ratio := range ratios {
		sum += math.Log(ratio)
	}
	fmt.Printf("\nGeometric mean %s; lowest %s.\n", ratioText(math.Exp(sum/float64(len(ratios)))), ratioText(slices.Min(ratios)))
}

func (r result) String() string {
	text := timeText(r.Cost.Time)
	if r.Stopped {
		text = "stopped at " + text
	}
	if r.Size > 0 {
		text += ", " + sizeText(r.Size)
	}
	if r.reused {
		text += " (reused)"
	}
	return text
}

func ratioText(ratio float64) string {
	if ratio < 2 {
		return fmt.Sprintf("%.2fx", ratio)
	}
	return fmt.Sprintf("%.1fx", ratio)
}

func timeText(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func sizeText(bytes int64) string {
	switch {
	case bytes == 0:
		return ""
	case bytes < 1e9:
		return fmt.Sprintf("%.0f MB", math.Ceil(float64(bytes)/1e6))
	}
	return fmt.Sprintf("%.1f GB", float64(bytes)/1e9)
}
