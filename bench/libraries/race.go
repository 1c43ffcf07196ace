package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

const runs = 5

func race() error {
	work, err := os.MkdirTemp("", "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	for _, tag := range []string{"own", "parquetgo", "excelize"} {
		if said, err := exec.Command("go", "build", "-tags", tag, "-o", filepath.Join(work, tag), ".").CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, said)
		}
	}
	fmt.Println("| Job | Rows | Vertices in each | Cartouche | Library | Ratio | Ratio of CPU times |")
	fmt.Println("| --- | --- | --- | --- | --- | --- | --- |")
	for _, job := range []struct{ library, file, rows, vertices string }{
		{"parquetgo", "a.parquet", "100", "1"}, {"parquetgo", "a.parquet", "1024000", "1"}, {"parquetgo", "a.parquet", "204800", "24"},
		{"excelize", "a.xlsx", "100", "1"}, {"excelize", "a.xlsx", "102400", "1"},
	} {
		path := filepath.Join(work, job.file)
		for _, args := range [][]string{{"write", path, job.rows, job.vertices}, {"read", path}} { // both read the file written last
			ours, err := measure(filepath.Join(work, "own"), args)
			if err != nil {
				return err
			}
			theirs, err := measure(filepath.Join(work, job.library), args)
			if err != nil {
				return err
			} else if ours.answer != theirs.answer {
				return fmt.Errorf("%s: we read %q, and the library %q", job.file, ours.answer, theirs.answer)
			}
			fmt.Printf("| %s %s | %s | %s | %.1f ms | %.1f ms | %.2fx | %.2fx |\n", args[0], filepath.Ext(path)[1:],
				job.rows, job.vertices, 1000*ours.wall, 1000*theirs.wall, theirs.wall/ours.wall, theirs.cpu/ours.cpu)
		}
	}
	return nil
}

// measurement has the medians of some runs, in seconds, and what the program prints.
type measurement struct {
	wall, cpu float64
	answer    string
}

func measure(program string, args []string) (measurement, error) {
	var wall, cpu []float64
	var said []byte
	for range runs {
		command, start := exec.Command(program, args...), time.Now()
		var err error
		if said, err = command.CombinedOutput(); err != nil {
			return measurement{}, fmt.Errorf("%w\n%s", err, said)
		}
		wall = append(wall, time.Since(start).Seconds())
		cpu = append(cpu, (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds())
	}
	slices.Sort(wall)
	slices.Sort(cpu)
	return measurement{wall[runs/2], cpu[runs/2], string(said)}, nil
}
