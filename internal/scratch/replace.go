package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Replacement is a file that takes the place of another only once it is whole.
type Replacement struct {
	*os.File
	// MakeWay, if set, is called to clear away an old file that a rename has failed to replace.
	MakeWay func()

	target string // empty for a device or a pipe, which is written directly
	// If there is an old file, started is how much of the new is on its way to disk.
	replaces         bool
	written, started int64
}

// Replace starts a replacement for the file at path, which need not exist. An
// existing file's permissions carry over, and a symbolic link is followed.
func Replace(path string, perm fs.FileMode) (*Replacement, error) {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		return &Replacement{File: file}, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	r := &Replacement{target: path}
	r.File, err = newFile(filepath.Dir(path), replacement, perm)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %s: %w", path, failure.Err)
	} else if err != nil {
		return nil, err
	}
	if old != nil {
		_ = r.Chmod(old.Mode().Perm()) // some file systems have no permissions
		r.replaces = true
		if old.Size() > writeAhead {
			go uncache(path)
		}
	}
	return r, nil
}

// Renaming over a file flushes the new one and frees the old one's pages. Both are
// begun early, beside the work that makes the data, in steps of this size.
const writeAhead = 2 << 20

func (r *Replacement) Write(p []byte) (int, error) {
	n, err := r.File.Write(p)
	r.written += int64(n)
	if r.replaces && r.written-r.started >= 2*writeAhead {
		end := r.written &^ (writeAhead - 1)
		startFlush(r.File, r.started, end-r.started)
		r.started = end
	}
	return n, err
}

// Commit closes the file and moves it into place.
func (r *Replacement) Commit() error {
	defer r.Abort()
	if err := r.Close(); err != nil || r.target == "" {
		return err
	}
	err := os.Rename(r.Name(), r.target)
	if err != nil && r.MakeWay != nil {
		r.MakeWay()
		err = os.Rename(r.Name(), r.target)
	}
	if failure, ok := errors.AsType[*os.LinkError](err); ok {
		hint := ""
		if runtime.GOOS == "windows" {
			hint = " (if this command reads it, or another program has it open, choose another name)"
		}
		return fmt.Errorf("cannot replace %s: %w%s", r.target, failure.Err, hint)
	}
	if err == nil {
		mu.Lock()
		forget(r.Name())
		mu.Unlock()
		r.target = ""
	}
	return err
}

// Vacate deletes the old file ahead of Commit.
func (r *Replacement) Vacate() error {
	if !r.replaces {
		return nil
	}
	return os.Remove(r.target)
}

// Abort discards the file. After Commit it does nothing.
func (r *Replacement) Abort() {
	_ = r.Close()
	if r.target != "" {
		Remove(r.Name())
	}
}
