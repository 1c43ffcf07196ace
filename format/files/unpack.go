package files

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"cartouche/format"
	"cartouche/format/filegdb"
	"cartouche/format/kml"
	"cartouche/format/shapefile"
	"cartouche/format/xlsx"
	"cartouche/internal/scratch"
)

// maxMembers is how many files an archive may have.
const maxMembers = 50_000

var errTooLarge = fmt.Errorf("it unpacks to more than the limit of %d GiB", format.MaxUnzippedBytes>>30)

// newFolder makes an empty folder that Close removes.
func (f *File) newFolder() (folder string, err error) {
	if f.scratch == "" {
		if f.scratch, err = scratch.Dir(""); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(f.scratch, "")
}

// spool copies a stream to a file of this name, and returns its path.
func (f *File) spool(ctx context.Context, in io.Reader, name string) (string, error) {
	folder, err := f.newFolder()
	if err != nil {
		return "", err
	}
	target := filepath.Join(folder, name)
	return target, f.copy(ctx, target, in)
}

func (f *File) copy(ctx context.Context, target string, in io.Reader) error {
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	for err == nil {
		var n int64
		n, err = io.CopyN(out, in, 8<<20)
		f.budget -= n
		if f.budget < 0 {
			err = errTooLarge
		} else if err == nil {
			err = ctx.Err()
		}
	}
	if err == io.EOF {
		err = nil
	}
	return errors.Join(err, out.Close())
}

func (f *File) gunzip(ctx context.Context, source, name string) (string, error) {
	file, err := os.Open(source)
	if err != nil {
		return "", err
	}
	defer file.Close()
	in, err := gzip.NewReader(file)
	if err != nil {
		return "", err
	}
	return f.spool(ctx, in, name)
}

// addArchive adds the layers of the data files in a zip archive. If the archive
// is itself a file of some format, it returns that format instead.
func (f *File) addArchive(ctx context.Context, source string, given *format.Format, wrappings int) (*format.Format, error) {
	archive, err := zip.OpenReader(source)
	if err != nil {
		return nil, fmt.Errorf("the zip archive is damaged or cut short: %w", err)
	}
	defer archive.Close()
	addMethods(&archive.Reader)
	if len(archive.File) > maxMembers {
		return nil, fmt.Errorf("the archive has %d files, and the limit is %d", len(archive.File), maxMembers)
	}
	var names []string
	for _, member := range archive.File {
		member.Name = nameOf(member)
		switch member.Name {
		case "doc.kml":
			return &kml.KMZ, nil
		case "xl/workbook.xml":
			return &xlsx.Format, nil
		}
		if member.Mode().IsRegular() && isWanted(member.Name, given, len(archive.File)) {
			names = append(names, member.Name)
		}
	}
	names = inOrderOfLayers(names)
	if given == nil || given == &filegdb.Format {
		if added, err := f.addGeodatabases(ctx, archive.File); err != nil || added && len(names) == 0 {
			return nil, err
		}
	}
	if len(names) == 0 {
		return nil, errors.New("the archive has no file in a format that can be read")
	}
	paths, err := f.unzip(ctx, archive.File, names)
	for i := 0; err == nil && i < len(names); i++ {
		if err = f.add(ctx, paths[names[i]], path.Base(names[i]), given, wrappings+1); err != nil {
			err = fmt.Errorf("%q in the archive: %w", names[i], err)
		}
	}
	return nil, err
}

// inOrderOfLayers leaves out each .dbf that belongs to a .shp. It puts tables last, so
// that where two files have one name, it is the table's layer that gets another.
func inOrderOfLayers(names []string) []string {
	shapes := map[string]bool{}
	for _, name := range names {
		shapes[memberStem(name)] = shapes[memberStem(name)] || extension(name) == ".shp"
	}
	var others, tables []string
	for _, name := range names {
		switch f := byExtension(name); {
		case f == nil || !f.Sheet && f != &shapefile.Table:
			others = append(others, name)
		case f.Sheet || !shapes[memberStem(name)]:
			tables = append(tables, name)
		}
	}
	return append(others, tables...)
}

func memberStem(name string) string { return strings.ToLower(strings.TrimSuffix(name, path.Ext(name))) }

func isWanted(name string, given *format.Format, members int) bool {
	return members == 1 || isLayerFile(name) && (given == nil || byExtension(name) == given)
}

// unzip unpacks the named members with their side files, and returns their
// paths. No folder of the archive is made, so no name can lead outside.
func (f *File) unzip(ctx context.Context, members []*zip.File, names []string) (map[string]string, error) {
	folders, paths := map[string]string{}, map[string]string{}
	for _, name := range names {
		folders[memberStem(name)] = ""
	}
	members = slices.DeleteFunc(slices.Clone(members), func(member *zip.File) bool {
		_, wanted := folders[memberStem(member.Name)]
		return !wanted || !member.Mode().IsRegular()
	})
	room := uint64(f.budget)
	for _, member := range members {
		if member.UncompressedSize64 > room {
			return nil, errTooLarge
		}
		room -= member.UncompressedSize64
	}
	for _, member := range members {
		var err error
		key := memberStem(member.Name)
		if folders[key] == "" {
			if folders[key], err = f.newFolder(); err != nil {
				return nil, err
			}
		}
		paths[member.Name] = filepath.Join(folders[key], path.Base(member.Name))
		if err := f.unzipMember(ctx, member, paths[member.Name]); err != nil {
			return nil, fmt.Errorf("cannot unpack %q: %w", member.Name, err)
		}
	}
	return paths, nil
}

func (f *File) unzipMember(ctx context.Context, member *zip.File, target string) error {
	if member.Flags&1 != 0 {
		return errors.New("it is encrypted: unpack the archive first")
	} else if !filepath.IsLocal(path.Base(member.Name)) {
		return errors.New("that is not the name of a file")
	}
	in, err := member.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return fmt.Errorf("it is packed by method %d, which is not supported: unpack the archive first", member.Method)
	} else if err != nil {
		return err
	}
	defer in.Close()
	return f.copy(ctx, target, in)
}
