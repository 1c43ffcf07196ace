package loader

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cartouche/format"
	"cartouche/format/files"
	"cartouche/format/geojson"
	"cartouche/internal/option"
	"cartouche/internal/scratch"
	"cartouche/layer"
	"cartouche/sdo"
)

// Reject is a record that was not loaded.
type Reject struct {
	File string `json:"file"`
	// Place counts Units from 1: lines, rows or records.
	Unit   string `json:"unit"`
	Place  int64  `json:"place"`
	Reason string `json:"reason"`
	record int64
	cause  error
}

func (r Reject) String() string {
	return fmt.Sprintf("%s, %s %d: %s", r.File, r.Unit, r.Place, r.Reason)
}

// shownRejects is how many rejections a Result lists.
const shownRejects = 5

// saveRejects writes a bad file for each input that needs one, and the log.
func (result *Result) saveRejects(ctx context.Context, store *layer.Store, all []*input, o Options) error {
	var rejects []Reject
	// free keeps a file from replacing another of this load's, an input, the store,
	// or one that is precious.
	free := func(stem, extension string, precious func(path string) bool) string {
		return sdo.UniqueName(stem, func(stem string) bool {
			info, err := os.Stat(stem + extension)
			return slices.Contains(result.Bad, stem+extension) || store.Occupies(stem+extension) ||
				err == nil && (slices.ContainsFunc(all, func(one *input) bool {
					other, err := os.Stat(one.path)
					return err == nil && os.SameFile(info, other)
				}) || precious != nil && precious(stem+extension))
		}) + extension
	}
	for _, one := range all {
		if len(one.rejects) == 0 {
			continue
		}
		rejects = append(rejects, one.rejects...)
		result.Rejects = rejects[:min(len(rejects), shownRejects)]
		excerpter := one.excerpter
		if excerpter == nil {
			excerpter = asGeoJSON{one}
		}
		records := make([]int64, len(one.rejects))
		for i, r := range one.rejects {
			records[i] = r.record
		}
		write := func(w io.Writer) error { return excerpter.Excerpt(ctx, w, records) }
		var path string
		if o.Bad == "" { // an earlier load's rejects may be nowhere else
			folder, err := one.makeBadFolder()
			if err != nil {
				return option.Errorf("saving the rejected records (choose a place with --bad): %w", err)
			}
			path = free(filepath.Join(folder, one.stem()+".bad"), excerpter.ExcerptExtension(), differsFrom(write))
		} else {
			path = free(strings.TrimSuffix(o.Bad, filepath.Ext(o.Bad)), filepath.Ext(o.Bad), nil)
		}
		if err := writeFile(path, write); err != nil {
			return option.Errorf("saving the rejected records (choose a place with --bad): %w", err)
		}
		result.Bad = append(result.Bad, path)
	}
	if len(rejects) == 0 {
		return nil
	}
	log := cmp.Or(o.Log, result.Bad[0]+".log")
	result.Log = free(strings.TrimSuffix(log, filepath.Ext(log)), filepath.Ext(log), nil)
	return writeFile(result.Log, func(w io.Writer) error {
		for _, r := range rejects {
			fmt.Fprintln(w, r)
		}
		return nil
	})
}

// differsFrom returns a test of whether a file holds anything but what write gives.
func differsFrom(write func(io.Writer) error) func(path string) bool {
	digest := func(write func(io.Writer) error) ([]byte, error) {
		hash := sha256.New()
		err := write(hash)
		return hash.Sum(nil), err
	}
	fresh := sync.OnceValues(func() ([]byte, error) { return digest(write) })
	return func(path string) bool {
		want, errWant := fresh()
		got, errGot := digest(func(w io.Writer) error {
			file, err := os.Open(path)
			if err == nil {
				defer file.Close()
				_, err = io.Copy(w, file)
			}
			return err
		})
		return errWant != nil || errGot != nil || !bytes.Equal(got, want)
	}
}

// stem returns a name for files about the input.
func (one *input) stem() string {
	if one.path == files.Stdin {
		return "stdin"
	}
	if one.file == nil { // the name came from another database, and must not lead out of the folder
		return url.PathEscape(strings.ReplaceAll(one.name, ":", "_"))
	}
	stem, _, _ := strings.Cut(filepath.Base(one.path), ".")
	return stem
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := scratch.Replace(path, 0o666)
	if err != nil {
		return err
	}
	defer file.Abort()
	buffered := bufio.NewWriter(file)
	if err := errors.Join(write(buffered), buffered.Flush()); err != nil {
		return err
	}
	return file.Commit()
}

// asGeoJSON makes the bad file of a binary format, which no one could mend as it
// was: all that could be read of each record, in the file's own coordinates.
type asGeoJSON struct{ *input }

func (asGeoJSON) ExcerptExtension() string { return ".geojson" }

func (a asGeoJSON) Excerpt(ctx context.Context, w io.Writer, records []int64) error {
	schema := a.stored.Schema()
	schema.CRS = ""
	if a.system != nil {
		schema.CRS = a.system.String()
	}
	writer, err := geojson.Format.NewWriter(w, schema, format.WriteOptions{})
	if err != nil {
		return err
	}
	defer writer.Abort()
	var first int64
	err = a.stored.Read(ctx, func(chunk *format.Chunk) error {
		rows := chunk.Select(func(row int) bool {
			_, rejected := slices.BinarySearch(records, first+int64(row))
			return rejected
		})
		first += int64(chunk.Len())
		if rows.Len() == 0 {
			return nil
		}
		return writer.Write(rows)
	})
	if err != nil {
		return err
	}
	return writer.Close()
}
