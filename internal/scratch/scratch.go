// Package scratch makes temporary files and folders that an interrupted
// command can clear away all at once.
package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
)

var (
	mu   sync.Mutex
	live = map[string]bool{}
)

// track runs create and remembers its path, unless RemoveAll came first.
func track(create func() (string, error)) error {
	mu.Lock()
	defer mu.Unlock()
	if live == nil {
		return errors.New("interrupted")
	}
	path, err := create()
	if err == nil {
		live[path] = true
	}
	return err
}

// Dir makes a private folder in parent or, if that is empty, in the system's
// temporary folder. Pass it to Remove when done.
func Dir(parent string) (path string, err error) {
	err = track(func() (string, error) {
		path, err = os.MkdirTemp(parent, ".cartouche-*")
		return path, err
	})
	return path, err
}

// File makes a private file, as Dir makes a folder.
func File(parent string) (file *os.File, err error) {
	err = track(func() (string, error) {
		if file, err = os.CreateTemp(parent, ".cartouche-*"); err != nil {
			return "", err
		}
		return file.Name(), nil
	})
	return file, err
}

// Remove deletes a file or folder that this package made.
func Remove(path string) {
	mu.Lock()
	defer mu.Unlock()
	_ = os.RemoveAll(path) // litter is no reason to fail finished work
	delete(live, path)
}

// RemoveAll deletes all that is left, for a process that is about to exit.
func RemoveAll() {
	mu.Lock()
	defer mu.Unlock()
	for path := range live {
		_ = os.RemoveAll(path)
	}
	live = nil
}

// Replacement is a file that takes the place of another only once it is whole.
type Replacement struct {
	*os.File
	target string // empty for a device or a pipe, which is written directly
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
	err = track(func() (string, error) {
		name := filepath.Join(filepath.Dir(path), fmt.Sprintf(".cartouche-%x", rand.Uint64()))
		r.File, err = os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
		return name, err
	})
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %s: %w", path, failure.Err)
	} else if err != nil {
		return nil, err
	}
	if old != nil {
		_ = r.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	return r, nil
}

// Commit closes the file and moves it into place.
func (r *Replacement) Commit() error {
	defer r.Abort()
	if err := r.Close(); err != nil || r.target == "" {
		return err
	}
	return os.Rename(r.Name(), r.target)
}

// Abort discards the file. After Commit it does nothing.
func (r *Replacement) Abort() {
	_ = r.Close()
	if r.target != "" {
		Remove(r.Name())
	}
}
