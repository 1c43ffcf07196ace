//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"cartouche/internal/testenv"
)

// process returns the command as a process of its own, with its own temporary folder.
func (sh *shell) process(args ...string) (command *exec.Cmd, litter func() []string) {
	temporary := sh.TempDir()
	command = exec.Command(testenv.Must(os.Executable()), args...)
	command.Env = append(os.Environ(), "CARTOUCHE_TEST_AS_COMMAND=1", "TMPDIR="+temporary)
	return command, func() (found []string) {
		for _, folder := range []string{temporary, ".", os.Getenv("CARTOUCHE_CACHE")} {
			found = append(found, testenv.Must(filepath.Glob(filepath.Join(folder, ".cartouche-*")))...)
		}
		return found
	}
}

func (sh *shell) writePoints(path string, n int) {
	lines := []string{"n,x,y"}
	for i := range n {
		lines = append(lines, fmt.Sprintf("%d,%d,%d", i, i%300, i/300))
	}
	sh.write(path, lines...)
}

func TestAKilledLoadLeavesTheOldLayerOrTheNew(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.writePoints("old.csv", 10)
		sh.writePoints("new.csv", 60_000)
		whole, _ := sh.process("load", "new.csv", "--layer", "t")
		start := time.Now()
		if err := whole.Run(); err != nil {
			sh.Fatal(err)
		}
		span, rng := time.Since(start), rand.New(rand.NewPCG(7, 7))
		for range 6 {
			sh.ok("load", "old.csv", "--layer", "t", "--replace")
			load, _ := sh.process("load", "new.csv", "--layer", "t", "--replace")
			if err := load.Start(); err != nil {
				sh.Fatal(err)
			}
			time.Sleep(time.Duration(rng.Float64() * float64(span)))
			_ = load.Process.Kill()
			_ = load.Wait()
			counts := sh.sql("select (select count(*) from t), (select count(*) from t_sdogeom), (select count(*) from t_sdoindex)")[0]
			if got := strings.Join(counts, " "); got != "10 10 10" && got != "60000 60000 60000" {
				sh.Fatalf("the tables have %s rows", got)
			}
		}
	})
}

func TestEndlessResultsStopCleanly(t *testing.T) {
	sh := embedded(t)
	sh.writePoints("t.csv", 40_000)
	for want, stop := range map[int]func(*exec.Cmd, *os.File){
		exitClosedPipe: func(_ *exec.Cmd, pipe *os.File) { pipe.Close() },
		exitInterrupted: func(c *exec.Cmd, pipe *os.File) {
			_ = c.Process.Signal(syscall.SIGINT)
			_, _ = io.Copy(io.Discard, pipe)
		},
	} {
		join, litter := sh.process("join", "t.csv", "t.csv", "--predicate", "disjoint")
		pipe := testenv.Must(join.StdoutPipe()).(*os.File)
		if err := join.Start(); err != nil {
			t.Fatal(err)
		}
		testenv.Must(bufio.NewReader(pipe).ReadString('\n'))
		stop(join, pipe)
		_ = join.Wait()
		if got := join.ProcessState.ExitCode(); got != want || len(litter()) > 0 {
			t.Errorf("exit %d, want %d; left %v", got, want, litter())
		}
	}
}

func TestAReadOnlyStore(t *testing.T) {
	sh := embedded(t)
	sh.ok("load", "shops.csv")
	sh.sql("delete from shops_sdogeom where sdo_gid = 1")
	folder := testenv.Must(os.Getwd())
	if err := errors.Join(os.WriteFile("program", testenv.Must(os.ReadFile(testenv.Must(os.Executable()))), 0o755),
		os.Chmod(filepath.Dir(folder), 0o755), os.Chmod(folder, 0o555)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Chmod(folder, 0o755) })
	for _, mode := range []os.FileMode{0o666, 0o444} {
		_ = os.Chmod("cartouche.db", mode)
		for args, want := range map[string]string{"window shops --bbox -2,54,-1,55 --count": "7\n", "drop shops": "read-only"} {
			command, _ := sh.process(strings.Fields(args)...)
			if command.Path = "./program"; os.Geteuid() == 0 { // root can write anything
				command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
			}
			if got, _ := command.CombinedOutput(); !strings.Contains(string(got), want) {
				t.Errorf("with mode %o, %s printed %q", mode, args, got)
			}
		}
	}
}
