package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/format/filegdb"
	"cartouche/format/internal/sheet"
	"cartouche/internal/option"
	"cartouche/internal/scratch"
	"cartouche/sdo"
)

// File is an open file of one layer or several. Its errors do not repeat its path.
type File struct {
	layers  []layer
	scratch string // the folder of what had to be copied or unpacked
	budget  int64  // how many more bytes may be unpacked
}

type layer struct {
	name   string
	format *format.Format
	path   string // of a plain file
	inner  string // the name in that file, if it can hold several
}

// Open finds the layers of a file, which may be Stdin, gzipped or a zip archive.
// The format is formatName, else that of the extension, else that of the first bytes.
func Open(ctx context.Context, path, formatName string) (*File, error) {
	var given *format.Format
	if formatName != "" {
		var err error
		if given, err = byName(formatName); err != nil {
			return nil, err
		} else if !canRead(given) {
			return nil, fmt.Errorf("the format %s can be written but not read", given.Name)
		}
	}
	f := &File{budget: format.MaxUnzippedBytes}
	if err := f.open(ctx, path, given); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) open(ctx context.Context, path string, given *format.Format) (err error) {
	name, in := "stdin", os.Stdin
	if path != Stdin {
		if in, err = os.Open(path); err != nil {
			return cannotOpen(path, err)
		}
		defer in.Close()
		name = filepath.Base(path)
	}
	info, err := in.Stat()
	if err != nil {
		return err
	} else if info.IsDir() && (filegdb.IsFolder(path) || byExtension(name) == &filegdb.Format) {
		return f.addLayers(path, name, &filegdb.Format)
	} else if info.IsDir() {
		return fmt.Errorf("%s is a folder: name a file in it", path)
	}
	if path == Stdin || !info.Mode().IsRegular() { // it can be read only once
		if path, err = f.spool(ctx, in, name); err != nil {
			return err
		}
	}
	return f.add(ctx, path, name, given, 0)
}

// maxWrappings is how many times data may have been packed.
const maxWrappings = 4

// add unwraps a file and adds its layers.
func (f *File) add(ctx context.Context, path, name string, given *format.Format, wrappings int) error {
	if wrappings > maxWrappings {
		return fmt.Errorf("%s is packed more than %d times over", name, maxWrappings)
	}
	head, err := readHead(path)
	if err != nil {
		return err
	}
	found := given
	if found == nil {
		found = byExtension(name)
	}
	if isGzip(head) {
		name = without(name, ".gz")
		if path, err = f.gunzip(ctx, path, name); err != nil {
			return fmt.Errorf("cannot unpack %s: %w", name, err)
		}
		return f.add(ctx, path, name, given, wrappings+1)
	}
	if isZip(head) && (extension(name) == ".zip" || !isZipped(found)) {
		if found, err = f.addArchive(ctx, path, given, wrappings); found == nil || err != nil {
			return err
		}
	} else if found == nil {
		if found = sniff(head); found == nil {
			return unknownFormat(name, canRead)
		}
	}
	if given == nil {
		found = dialectOf(found, path)
	}
	return f.addLayers(path, name, found)
}

func (f *File) addLayers(path, name string, found *format.Format) (err error) {
	name = Stem(name)
	inners := []string{""}
	if found.Index != nil {
		indexed := *found
		if inners, indexed.Open, err = found.Index(path); err != nil {
			return err
		}
		found = &indexed
	} else if found.Layers != nil {
		if inners, err = found.Layers(path); err != nil {
			return err
		}
	}
	for _, inner := range inners {
		if inner != "" {
			name = inner
		}
		unique := sdo.UniqueName(name, func(s string) bool { return slices.Contains(f.Layers(), s) })
		f.layers = append(f.layers, layer{unique, found, path, inner})
	}
	if len(f.layers) == 0 {
		return errors.New("the file holds no layer")
	}
	return nil
}

// Layers returns the names of the layers. A format without such names has one
// layer, named as the file is without its extensions.
func (f *File) Layers() []string {
	names := make([]string, len(f.layers))
	for i, l := range f.layers {
		names[i] = l.name
	}
	return names
}

// Format returns the name of the first layer's format.
func (f *File) Format() string { return f.layers[0].format.Name }

// FormatOf returns the format of a layer, or else that of the first.
func (f *File) FormatOf(name string) *format.Format {
	return f.layers[max(f.find(name), 0)].format
}

func (f *File) find(name string) int {
	if i := slices.Index(f.Layers(), name); i >= 0 {
		return i
	}
	return slices.IndexFunc(f.layers, func(l layer) bool { return strings.EqualFold(l.name, name) })
}

// Reinterpret gives a source that is not of a Sheet format the geometry of the columns
// that options name, and reads its text with their decimal mark and order of dates.
func Reinterpret(ctx context.Context, source format.Source, options format.ReadOptions) (format.Source, error) {
	return sheet.Reinterpret(ctx, source, options)
}

// Source opens the layer that options name, or the only one. Close it before f.
func (f *File) Source(ctx context.Context, options format.ReadOptions) (format.Source, error) {
	names, i := f.Layers(), f.find(options.Layer)
	switch {
	case options.Layer == "" && len(names) == 1:
		i = 0
	case options.Layer == "":
		return nil, option.Errorf("the file has %d layers: choose with --source-layer from %q", len(names), names)
	case i < 0:
		return f.unlisted(ctx, options)
	}
	l := f.layers[i]
	options.Layer = l.inner
	return l.format.Open(ctx, l.path, options)
}

// unlisted opens a layer that a file has but does not offer.
func (f *File) unlisted(ctx context.Context, options format.ReadOptions) (source format.Source, err error) {
	err = option.Errorf("the file has no layer %q: choose with --source-layer from %q", options.Layer, f.Layers())
	for i, l := range f.layers {
		if l.format.MoreLayers && (i == 0 || l.path != f.layers[i-1].path) {
			if source, err = l.format.Open(ctx, l.path, options); err == nil {
				return source, nil
			}
		}
	}
	return nil, err
}

// Close removes what Open unpacked.
func (f *File) Close() error {
	if f.scratch != "" {
		scratch.Remove(f.scratch)
	}
	return nil
}
