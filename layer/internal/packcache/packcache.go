// Package packcache keeps the packs of stored layers in a folder.
package packcache

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cartouche/index"
	"cartouche/internal/scratch"
)

// Cache is a folder of packs, or none if it is empty. Whatever goes wrong in it costs time only.
type Cache string

// packLife is how long an unused pack is kept.
const packLife = 30 * 24 * time.Hour

// New returns the cache in a folder. The default is $CARTOUCHE_CACHE, or else
// "cartouche" in the user's cache folder.
func New(folder string) Cache {
	if folder := cmp.Or(folder, os.Getenv("CARTOUCHE_CACHE")); folder != "" {
		return Cache(folder)
	}
	if home, err := os.UserCacheDir(); err == nil {
		return Cache(filepath.Join(home, "cartouche"))
	}
	return ""
}

// Entry is the place of one layer's pack, so that a new one takes the old one's place.
type Entry struct {
	// Path is empty if there is no cache.
	Path  string
	cache Cache
}

// Entry returns this user's entry for a layer of the store at a location.
func (c Cache) Entry(store, layer string) Entry {
	if c == "" {
		return Entry{}
	}
	sum := sha256.Sum256(fmt.Append(nil, os.Getuid(), "\x00", store, "\x00", layer))
	return Entry{filepath.Join(string(c), fmt.Sprintf("%x.pack", sum[:16])), c}
}

// Open returns the pack, of whatever age, or nil.
func (e Entry) Open() *index.Pack {
	file, err := os.Open(e.Path)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
		_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // still in use
	}
	pack, _ := index.OpenPack(file)
	return pack
}

// Create starts a new pack, or returns nil. It also removes those that are long unused.
func (e Entry) Create() *scratch.Replacement {
	if e.Path == "" || os.MkdirAll(string(e.cache), 0o700) != nil {
		return nil
	}
	e.cache.sweep()
	file, err := scratch.Replace(e.Path, 0o600)
	if err != nil {
		return nil
	}
	file.MakeWay = e.Remove
	return file
}

// evicted starts the name of a pack that waits for its last reader to leave.
const evicted = ".evicted-"

// Remove frees a pack's name. Windows will neither delete nor replace a file that
// is mapped, even by this process, but lets it be renamed.
func (e Entry) Remove() {
	if err := os.Remove(e.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		_ = os.Rename(e.Path, filepath.Join(string(e.cache), evicted+rand.Text()))
	}
}

func (c Cache) sweep() {
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		life := packLife
		if strings.HasPrefix(entry.Name(), evicted) {
			life = 0
		} else if ours, _ := filepath.Match(strings.Repeat("[0-9a-f]", 32)+".pack", entry.Name()); !ours {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > life {
			_ = os.Remove(filepath.Join(string(c), entry.Name()))
		}
	}
}
