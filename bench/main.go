// Bench races Cartouche against PostGIS, GeoPandas and ogr2ogr on seeded data,
// checks that their answers agree, and prints the times as Markdown.
//
//	go run ./bench [flags] [SUITE...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	work, real                         string
	scale                              float64
	seed                               uint64
	runs                               int
	only                               *regexp.Regexp
	timeout, duration                  time.Duration
	noPeers, reusePeers, prepare, anew bool
}

type suite struct {
	name string
	run  func(*bench) error
}

var suites = []suite{
	{"join", joinSuite}, {"window", windowSuite}, {"hard", hardSuite}, {"cold", coldSuite},
	{"sql", sqlSuite}, {"analysis", analysisSuite}, {"shapes", shapesSuite},
	{"load", loadSuite}, {"formats", formatsSuite}, {"nls", nlsSuite},
	{"links", linksSuite}, {"queue", queueSuite}, {"fences", fencesSuite}, {"replication", replicationSuite},
	{"edits", editsSuite}, {"service", serviceSuite}, {"corners", cornersSuite}, {"scale", scaleSuite},
}

// bench is one run of the benchmark.
type bench struct {
	options
	ctx      context.Context
	world    *world
	product  string
	cluster  *cluster          // nil without PostgreSQL
	python   *python           // started on first use
	versions map[string]string // of the peers that take part
	timed    map[string]bool   // the peers' jobs that this run has timed
	faults   []string          // failures, and answers that disagree
}

func main() {
	log.SetFlags(0)
	o := options{only: regexp.MustCompile("")}
	flag.StringVar(&o.work, "work", "", "keep the data, the stores and the cluster in this `folder` (default: a temporary one)")
	flag.StringVar(&o.real, "real", "", "add rows on the files in this `folder` whose names have \"road\" or \"building\"")
	flag.Float64Var(&o.scale, "scale", 1, "the size of the data; 1 is two million points")
	flag.Uint64Var(&o.seed, "seed", 1, "the seed of the data")
	flag.IntVar(&o.runs, "runs", 3, "report the median of this many runs")
	flag.Func("only", "run the rows whose name matches this `regexp`", func(text string) (err error) {
		o.only, err = regexp.Compile(text)
		return err
	})
	flag.DurationVar(&o.timeout, "timeout", time.Minute, "stop a peer after this long")
	flag.DurationVar(&o.duration, "duration", time.Minute, "keep the service under load for this long")
	flag.BoolVar(&o.noPeers, "no-peers", false, "time Cartouche alone")
	flag.BoolVar(&o.reusePeers, "reuse-peers", false, "take the peers' times and answers from an earlier run; for tuning only")
	flag.BoolVar(&o.prepare, "prepare", false, "make the data and fill the stores, and time nothing")
	flag.BoolVar(&o.anew, "reload", false, "load Cartouche's stores again, after a change to how it stores layers")
	flag.Usage = func() {
		log.Print("Usage: go run ./bench [flags] [SUITE...]\nSuites (by default all but the last):")
		for _, s := range suites {
			log.Print("  ", s.name)
		}
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(o, flag.Args()); err != nil {
		log.Fatal("bench: ", err)
	}
}

func choose(names []string) (chosen []suite, err error) {
	if len(names) == 0 {
		return suites[:len(suites)-1], nil
	}
	for _, name := range names {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no suite is named %q; -help lists them, and flags go before them", name)
		}
		chosen = append(chosen, suites[i])
	}
	return chosen, nil
}

func run(o options, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if o.runs < 1 || !(o.scale > 0) || o.timeout <= 0 || o.duration <= 0 {
		return errors.New("-runs, -scale, -timeout and -duration must be above zero")
	}
	if o.work == "" {
		if o.work, err = os.MkdirTemp("", "cartouche-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(o.work)
		if err := os.Chmod(o.work, 0o711); err != nil { // the cluster may run as another user
			return err
		}
	}
	if o.work, err = filepath.Abs(o.work); err != nil {
		return err
	}
	// The user's own databases and locale must play no part.
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "PG") || strings.HasPrefix(name, "NLS_") || strings.HasPrefix(name, "CARTOUCHE_") {
			os.Unsetenv(name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()

	b := &bench{options: o, ctx: ctx, product: filepath.Join(o.work, "cartouche"), timed: map[string]bool{}}
	b.world = newWorld(o.work, o.scale, o.seed)
	if err := inOrder(emptied(b.scratch("")), b.doing("go", "build", "-o", b.product, "cartouche/cmd/cartouche"))(); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch(""))
	if b.cluster, err = b.startCluster(); err != nil {
		return err
	}
	defer b.cluster.stop()
	b.findPeers()
	defer func() { b.python.stop() }()
	if err := b.openStores(); err != nil {
		return err
	}

	b.printHeading()
	for _, s := range chosen {
		began := time.Now()
		if err := s.run(b); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			b.fault(s.name, err)
		}
		log.Printf("the %s suite took %.0f s", s.name, time.Since(began).Seconds())
	}
	if len(b.faults) > 0 {
		fmt.Printf("\n## Faults\n\n- %s\n", strings.Join(b.faults, "\n- "))
		return errors.New("some rows failed or disagreed; see Faults")
	}
	return nil
}

func (b *bench) fault(where string, err error) {
	b.faults = append(b.faults, where+": "+strings.Join(strings.Fields(err.Error()), " "))
}

// scratch returns a path in a folder that lasts for this run.
func (b *bench) scratch(name string) string { return filepath.Join(b.work, "scratch", name) }
