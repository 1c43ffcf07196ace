// Package kml reads and writes the placemarks of KML, and of KMZ, its zipped form.
package kml

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/tagged"
	"cartouche/sdo"
)

// The two forms.
var (
	Format = format.Format{Name: "kml", Extensions: []string{".kml"}, NamesLayer: true,
		LonLat: true, MoreLayers: true, Open: openPlain, NewWriter: newPlainWriter}
	KMZ = format.Format{Name: "kmz", Extensions: []string{".kmz"}, NamesLayer: true,
		LonLat: true, MoreLayers: true, Open: openZipped, NewWriter: newZippedWriter}
)

func openPlain(ctx context.Context, name string, options format.ReadOptions) (format.Source, error) {
	return open(ctx, options, func(p *parser) error {
		file, err := chunks.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		return p.document(file, file.Size, func(string) bool { return false })
	})
}

// openZipped reads the main document, and those in the archive that it links to.
func openZipped(ctx context.Context, name string, options format.ReadOptions) (format.Source, error) {
	return open(ctx, options, func(p *parser) error {
		archive, err := zip.OpenReader(name)
		if err != nil {
			return fmt.Errorf("a KMZ file is a zip archive: %w", err)
		}
		defer archive.Close()
		documents := slices.DeleteFunc(slices.Clone(archive.File), func(f *zip.File) bool {
			return !strings.EqualFold(path.Ext(f.Name), ".kml") || strings.HasPrefix(f.Name, "__MACOSX/")
		})
		if len(documents) == 0 {
			return errors.New("the archive holds no .kml file")
		}
		find := func(name string) int {
			return slices.IndexFunc(documents, func(f *zip.File) bool { return strings.EqualFold(f.Name, name) })
		}
		queue, unzipped := []int{max(find("doc.kml"), 0)}, uint64(0)
		for i := 0; i < len(queue); i++ {
			member := documents[queue[i]]
			unzipped += min(member.UncompressedSize64, format.MaxUnzippedBytes+1)
			if unzipped > format.MaxUnzippedBytes {
				return fmt.Errorf("the archive unzips to more than %d bytes, which is the limit", format.MaxUnzippedBytes)
			}
			err := readMember(member, func(in io.Reader) error {
				return p.document(in, int64(member.UncompressedSize64), func(link string) bool {
					linked := find(path.Join(path.Dir(member.Name), link))
					if linked >= 0 && !slices.Contains(queue, linked) {
						queue = append(queue, linked)
					}
					return linked >= 0
				})
			})
			if err != nil {
				return err
			}
		}
		p.table.Unread("documents that nothing links to", len(documents)-len(queue))
		return nil
	})
}

func readMember(member *zip.File, read func(io.Reader) error) error {
	in, err := member.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	if err = read(in); err == nil {
		_, err = io.Copy(io.Discard, in) // the checksum is at the end
	}
	return err
}

func open(ctx context.Context, options format.ReadOptions, run func(*parser) error) (format.Source, error) {
	var folders []string // that hold placemarks
	shared := &learnt{tableColumns: map[string]int64{}}
	return tagged.Open(ctx, "EPSG:4326", options, func(table *tagged.Table) error {
		p := &parser{table: table, options: options, namesFolders: len(folders) > 1, learnt: shared}
		err := run(p)
		p.styled.Give(options.Notices, "not read: the file's styles")
		p.joined.Give(options.Notices, "some positions have commas between them, so their values decided where each ends")
		p.measured.Give(options.Notices, "some positions have a fourth number, which is read as M")
		p.aboveGround.Give(options.Notices,
			"not read: altitudeMode, by which some heights are above the ground or sea floor, and not above sea level")
		p.aboveSea.Give(options.Notices, "not read: altitudeMode, by which some heights are above sea level; "+
			"without it, viewers draw shapes on the ground")
		if err != nil || !table.Surveying() {
			return err
		}
		folders = p.folders
		if len(folders) > 1 {
			table.Declare(tagged.Standard, []byte("folder"), sdo.Text)
		}
		if options.Layer != "" && len(folders) == 0 && p.passed != nil {
			_, err := chunks.Pick(p.passed, options.Layer)
			return err
		}
		return nil
	})
}
