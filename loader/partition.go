package loader

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"cartouche/format"
	"cartouche/sdo"
)

// A data set that Hive, Spark or DuckDB has partitioned keeps some columns only in
// the names of its folders, as in lake/year=2024/part-0.parquet.

// partition is such a column's value for one file.
type partition struct {
	sdo.Field
	value string
}

const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// partitionsOf returns those in a path, and the folder above the first.
func partitionsOf(path string) (found []partition, root string) {
	for folder := filepath.Dir(path); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if key, value, ok := strings.Cut(filepath.Base(folder), "="); ok && key != "" {
			found = append(found, partition{sdo.Field{Name: unescape(key)}, unescape(value)})
			root = filepath.Dir(folder)
		}
	}
	slices.Reverse(found)
	return found, root
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// partitionTypes gives each key the type that keeps the spelling of its values in all the paths.
func partitionTypes(paths []string) map[string]sdo.Type {
	types := map[string]sdo.Type{}
	for _, path := range paths {
		found, _ := partitionsOf(path)
		for _, p := range found {
			if p.value == nullPartition {
				continue
			}
			own := sdo.Text
			for _, t := range [...]sdo.Type{sdo.Integer, sdo.Date, sdo.Boolean} {
				if c := (sdo.Column{Type: t}); c.AppendParsed(p.value) == nil && string(c.AppendText(nil, 0)) == p.value {
					own = t
				}
			}
			if before, ok := types[p.Name]; ok && before != own {
				own = sdo.Text
			}
			types[p.Name] = own
		}
	}
	return types
}

// dataSetOf returns the folder of the partitioned data set that a file is part of,
// if one of the arguments is that folder or is above it.
func dataSetOf(path string, arguments []string) string {
	found, root := partitionsOf(path)
	for _, argument := range arguments {
		below, err := filepath.Rel(argument, path)
		if info, _ := os.Stat(argument); err != nil || info == nil || !info.IsDir() || !filepath.IsLocal(below) {
			continue
		}
		if inside, _ := partitionsOf(below); len(inside) == 0 {
			continue
		} else if len(inside) < len(found) {
			root = argument
		}
		root, _ = filepath.Abs(root) // without it the file is a layer of its own
		return root
	}
	return ""
}

// partitioned is a source with the columns of its folders after its own attributes.
type partitioned struct {
	format.Source
	schema sdo.Schema
	place  int
	values []sdo.Column // of one row
}

// withPartitions leaves out a key that the file has as a column.
func withPartitions(source format.Source, path string, types map[string]sdo.Type) format.Source {
	s := &partitioned{Source: source, schema: source.Schema()}
	if s.place = s.schema.Geometry(); s.place < 0 {
		s.place = len(s.schema.Fields)
	}
	found, _ := partitionsOf(path)
	for _, p := range found {
		if s.schema.IndexFold(p.Name) >= 0 {
			continue
		}
		p.Type = types[p.Name]
		value := sdo.Column{Type: p.Type}
		if p.value == nullPartition || value.AppendParsed(p.value) != nil {
			value.AppendNull()
		}
		s.schema.Fields = slices.Insert(slices.Clone(s.schema.Fields), s.place+len(s.values), p.Field)
		s.values = append(s.values, value)
	}
	if s.values == nil {
		return source
	}
	return s
}

func (s *partitioned) Schema() sdo.Schema { return s.schema }

func (s *partitioned) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	return s.Source.Read(ctx, func(chunk *format.Chunk) error {
		columns := make([]sdo.Column, len(s.values))
		for i := range columns {
			columns[i].Type = s.values[i].Type
			columns[i].Grow(len(chunk.Places))
			for range chunk.Places {
				columns[i].AppendFrom(&s.values[i], 0)
			}
		}
		chunk.Columns = slices.Insert(chunk.Columns, s.place, columns...)
		return emit(chunk)
	})
}

// makeBadFolder returns where an input's bad file goes, or "" for the working folder.
// Records that are copied as they stand need the folders that give their other
// columns, so those of lake/year=2024 go in lake.bad/year=2024.
func (one *input) makeBadFolder() (string, error) {
	found, root := partitionsOf(one.path)
	if found == nil || one.partitions == nil || one.excerpter == nil {
		return "", nil
	}
	below, errBelow := filepath.Rel(root, filepath.Dir(one.path))
	root, errRoot := filepath.Abs(root)
	if err := errors.Join(errBelow, errRoot); err != nil {
		return "", err
	}
	folder := filepath.Join(strings.Trim(filepath.Base(root), `/\`)+".bad", below)
	return folder, os.MkdirAll(folder, 0o777)
}
