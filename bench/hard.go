package main

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"

	"cartouche/format"
	"cartouche/format/files"
)

func hardSuite(b *bench) error {
	join := func(why, left, predicate, right string) row {
		r := b.joinRow(b.embedded(), pairing{left, predicate, right})
		r.name = why + ": " + r.name
		return r
	}
	turned := b.turnedRow(pairing{"parks", "intersects", "points"}, "--predicate", "intersects")
	turned.name = "huge against tiny: " + turned.name
	rows := []row{
		join("self-join", "buildings", "intersects", "buildings"),
		join("huge polygons", "countries", "intersects", "zones"),
		join("huge polygons", "countries", "overlaps", "zones"),
		join("huge polygons", "countries", "touches", "countries"),
		join("all in one spot", "counties", "intersects", "pile"),
		join("long lines", "transects", "intersects", "roads"),
		join("tiny against huge", "parks", "intersects", "points"),
		turned,
	}
	paths, err := b.realFiles()
	if err != nil {
		return err
	}
	for _, path := range paths {
		name, err := b.adopt(path)
		if err != nil {
			return err
		}
		for _, predicate := range []string{"intersects", "touches"} {
			r := b.joinRow(b.embedded(), pairing{name, predicate, name})
			r.name = fmt.Sprintf("real: %s %s itself", filepath.Base(path), predicate)
			rows = append(rows, r)
		}
	}
	if err := b.race("Hard joins, warm", rows); err != nil {
		return err
	}
	return b.race("After one edit", []row{
		b.editRow("join after an edit", "join", "counties", "edited", "--fields", "left.key,right.key"),
		b.editRow("window after an edit", "window", "edited", "--wkt", b.world.town(), "--fields", featureFields),
	})
}

// realFiles returns the user's roads and buildings.
func (b *bench) realFiles() (paths []string, err error) {
	if b.real == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(b.real)
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if files.IsData(name) && (strings.Contains(name, "road") || strings.Contains(name, "building")) {
			paths = append(paths, filepath.Join(b.real, entry.Name()))
		}
	}
	if err == nil && paths == nil {
		err = fmt.Errorf(`%s has no data file with "road" or "building" in its name`, b.real)
	}
	return paths, err
}

// adopt makes a layer of a file's shapes, under a name that changes with the file.
func (b *bench) adopt(path string) (name string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	name = fmt.Sprintf("real_%08x", crc32.ChecksumIEEE(fmt.Append(nil, info.Name(), info.Size(), info.ModTime().UnixNano())))
	return name, readSource(b.ctx, path, func(source format.Source) error {
		b.world.layers[name] = layer{path: path, crs: source.Schema().CRS}
		return nil
	})
}

// editRow sets a query that comes straight after an edit against the same query
// before it. The new point is far out at sea, and changes no answer.
func (b *bench) editRow(name string, args ...string) row {
	s, path := b.embedded(), b.scratch("edit.csv")
	before := b.query(s, []string{"counties", "edited"}, args...)
	after := before
	// Both start from a new pack, which no earlier edit has touched.
	before.name, before.warm = "before the edit", inOrder(emptied(s.packs), before.warm)
	after.before = inOrder(
		func() error {
			return os.WriteFile(path, []byte("key,name,kind,amount,lon,lat\n0,buoy,new,1.5,0.5,-70.5\n"), 0o644)
		},
		b.untimed(s, "load", path, "--layer", "edited", "--append"))
	return row{name: name, ours: after, rivals: []entry{before}}
}
