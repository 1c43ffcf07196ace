package cartridge

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// folder is the absolute path of a folder to publish. It is looked up for each
// request, so it can be swapped for another while the service runs.
type folder string

func openFolder(path string) (folder, error) {
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", path)
	}
	path, err := filepath.Abs(path)
	return folder(path), err
}

// find follows a slash-separated name through any links, and returns the real
// folder and the place in it. Both the name and that place must be public.
func (f folder) find(name string) (top, place string, info fs.FileInfo, ok bool) {
	name, err := filepath.Localize(name)
	if err != nil || !isPublic(name) {
		return "", "", nil, false
	}
	if top, err = filepath.EvalSymlinks(string(f)); err == nil {
		place, err = filepath.EvalSymlinks(filepath.Join(top, name))
	}
	if err == nil {
		info, err = os.Stat(place)
	}
	if err == nil {
		place, err = filepath.Rel(top, place)
	}
	return top, place, info, err == nil && isPublic(place)
}

// isPublic reports whether no part of a relative path starts with a dot, which
// rules out both hidden files and "..".
func isPublic(path string) bool {
	return path == "." || !strings.Contains("/"+filepath.ToSlash(path), "/.")
}
