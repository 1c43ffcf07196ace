package layer

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cartouche/index"
	"cartouche/internal/scratch"
)

// cache is the folder of packs. Whatever goes wrong in it costs time only.
type cache string

// How long unused packs, and the leavings of killed processes, are kept.
const (
	packLife    = 30 * 24 * time.Hour
	scratchLife = 6 * time.Hour
)

func newCache(folder string) cache {
	if folder == "" {
		folder = os.Getenv("CARTOUCHE_CACHE")
	}
	if folder != "" {
		return cache(folder)
	}
	if home, err := os.UserCacheDir(); err == nil {
		return cache(filepath.Join(home, "cartouche"))
	}
	return ""
}

// path names one pack for each layer, so that a new one takes the old one's place.
func (c cache) path(l *Layer) string {
	sum := sha256.Sum256(fmt.Append(nil, os.Getuid(), "\x00", l.store.Location(), "\x00", l.Name))
	return filepath.Join(string(c), fmt.Sprintf("%x.pack", sum[:16]))
}

// open returns the layer's pack, of whatever age, or nil.
func (c cache) open(l *Layer) *index.Pack {
	if c == "" {
		return nil
	}
	file, err := os.Open(c.path(l))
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

// create starts a new pack for the layer, or returns nil.
func (c cache) create(l *Layer) *scratch.Replacement {
	if c == "" || os.MkdirAll(string(c), 0o700) != nil {
		return nil
	}
	c.sweep()
	file, _ := scratch.Replace(c.path(l), 0o600)
	return file
}

func (c cache) remove(l *Layer) {
	if c != "" {
		_ = os.Remove(c.path(l))
	}
}

func (c cache) sweep() {
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		life := packLife
		if strings.HasPrefix(entry.Name(), ".cartouche-") {
			life = scratchLife
		} else if ours, _ := filepath.Match(strings.Repeat("[0-9a-f]", 32)+".pack", entry.Name()); !ours {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > life {
			_ = os.Remove(filepath.Join(string(c), entry.Name()))
		}
	}
}
