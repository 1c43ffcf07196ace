package layer

import (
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

// cache is the folder of packs. Whatever goes wrong in it costs time only.
type cache string

// packLife is how long an unused pack is kept.
const packLife = 30 * 24 * time.Hour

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
	path := c.path(l)
	file, err := scratch.Replace(path, 0o600)
	if err != nil {
		return nil
	}
	file.MakeWay = func() { evict(path) }
	return file
}

func (c cache) remove(l *Layer) {
	if c != "" {
		evict(c.path(l))
	}
}

// evicted starts the name of a pack that waits for its last reader to leave.
const evicted = ".evicted-"

// evict frees a pack's name. Windows will neither delete nor replace a file that
// is mapped, even by this process, but lets it be renamed.
func evict(path string) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		_ = os.Rename(path, filepath.Join(filepath.Dir(path), evicted+rand.Text()))
	}
}

func (c cache) sweep() {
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

func (l *Layer) packPath() string { return l.store.cache.path(l) }
