// Package tiles serves layers as Mapbox Vector Tiles, with TileJSON. Each tile
// is cut from the layer as it is now; none is kept.
package tiles

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"cartouche/format/mvt"
	"cartouche/index"
	"cartouche/layer/live"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
	"cartouche/web/internal/negotiate"

	"github.com/klauspost/compress/gzip"
)

// DefaultBudget is the size, before compression, past which a tile is thinned.
const DefaultBudget = 2 << 20

// heavyFeatures is how many features, in the blocks that it meets, make a tile wait its turn as a heavy query.
const heavyFeatures = 64 * index.BlockRows

const mediaType = "application/vnd.mapbox-vector-tile"

type service struct {
	live   *live.Store
	budget int
	// cutters has a *sync.Pool for each layer, so that a cutter's reader stays good.
	cutters sync.Map
}

// New returns the handler of /tiles/{layer}/{z}/{x}/{y}.mvt and
// /tiles/{layer}.json. A budget of 0 bytes means DefaultBudget.
func New(live *live.Store, budget int) http.Handler {
	s := &service{live: live, budget: cmp.Or(budget, DefaultBudget)}
	mux := http.NewServeMux()
	mux.Handle("GET /tiles/{layer}/{z}/{x}/{y}", httpx.Handler(s.tile))
	mux.Handle("GET /tiles/{layer}", httpx.Handler(s.describe))
	mux.Handle("/", httpx.Handler(func(w http.ResponseWriter, r *http.Request) error {
		return cmp.Or(negotiate.Method(w, r), errPath())
	}))
	return mux
}

func errPath() error {
	return httpx.Errorf(http.StatusNotFound, "tiles are at /tiles/LAYER/Z/X/Y.mvt, and their TileJSON is at /tiles/LAYER.json")
}

func tileOf(r *http.Request) (mvt.Tile, error) {
	row, extension, _ := strings.Cut(r.PathValue("y"), ".")
	z, errZ := strconv.Atoi(r.PathValue("z"))
	x, errX := strconv.Atoi(r.PathValue("x"))
	y, errY := strconv.Atoi(row)
	tile := mvt.Tile{Z: z, X: x, Y: y}
	if cmp.Or(errZ, errX, errY) != nil || extension != "mvt" && extension != "pbf" {
		return tile, errPath()
	}
	if !tile.Valid() {
		return tile, httpx.Errorf(http.StatusNotFound, "there is no tile %d/%d/%d: Z runs from 0 to %d, and X and Y from 0 to 2^Z - 1", z, x, y, mvt.MaxZoom)
	}
	return tile, nil
}

func (s *service) tile(w http.ResponseWriter, r *http.Request) error {
	tile, err := tileOf(r)
	if err != nil {
		return err
	}
	l, err := httpx.Acquire(r, s.live, r.PathValue("layer"))
	if err != nil {
		return err
	}
	defer l.Release()
	pool, ok := s.cutters.Load(l.Name)
	if !ok {
		pool, _ = s.cutters.LoadOrStore(l.Name, &sync.Pool{New: func() any { return new(cutter) }})
	}
	c := pool.(*sync.Pool).Get().(*cutter)
	defer pool.(*sync.Pool).Put(c)
	if err := index.Retry([]sdo.Source{l}, func() error { return s.cut(r, c, l, tile) }); err != nil {
		return err
	}
	if c.kept < c.found() {
		w.Header().Set("Cartouche-Thinned", strconv.Itoa(c.kept)+"/"+strconv.Itoa(c.found()))
	}
	send(w, r, c)
	return nil
}

func (s *service) cut(r *http.Request, c *cutter, l *live.Layer, tile mvt.Tile) error {
	view, _, err := l.View(r.Context(), sdo.Need{})
	if err == nil {
		err = c.use(l, view)
	}
	if err == nil {
		c.attributes, err = attributesOf(r, l.Name, view.Fields(), c.attributes[:0])
	}
	if err != nil {
		return err
	}
	if c.locate(tile) > heavyFeatures {
		done, err := httpx.Heavy(r)
		if err != nil {
			return err
		}
		defer done()
	}
	c.find()
	return c.encode(r.Context(), tile, s.budget)
}

// send answers with the cutter's tile. Clients may keep it, but must ask again.
func send(w http.ResponseWriter, r *http.Request, c *cutter) {
	h := w.Header()
	h["Cache-Control"] = []string{"private, no-cache"}
	c.body = c.encoder.AppendTo(c.body[:0])
	if len(c.body) == 0 {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	tag := `W/"` + strconv.FormatUint(uint64(len(c.body))<<32|uint64(crc32.ChecksumIEEE(c.body)), 36) + `"`
	h["Etag"], h["Vary"] = []string{tag}, append(h["Vary"], "Accept-Encoding")
	if strings.Contains(r.Header.Get("If-None-Match"), tag[2:]) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	if len(c.body) < 1024 || !negotiate.Gzip(r) {
		httpx.Send(w, mediaType, c.body)
		return
	}
	z := zippers.Get().(*zipper)
	defer zippers.Put(z)
	h.Set("Content-Encoding", "gzip")
	httpx.Send(w, mediaType, z.zip(c.body))
}

type zipper struct {
	writer *gzip.Writer
	zipped bytes.Buffer
}

var zippers = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	return &zipper{writer: writer}
}}

func (z *zipper) zip(data []byte) []byte {
	z.zipped.Reset()
	z.writer.Reset(&z.zipped)
	_, _ = z.writer.Write(data) // a buffer cannot fail
	_ = z.writer.Close()
	return z.zipped.Bytes()
}
