package files

import (
	"archive/zip"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"cartouche/format/filegdb"
)

// addGeodatabases adds the layers of each folder in an archive that is a File
// Geodatabase, and reports whether there was one.
func (f *File) addGeodatabases(ctx context.Context, members []*zip.File) (added bool, err error) {
	byFolder := map[string][]*zip.File{}
	var databases []string
	for _, member := range members {
		inner, name := path.Split(member.Name)
		if member.Mode().IsRegular() && filegdb.Needs(name) {
			byFolder[inner] = append(byFolder[inner], member)
		}
		if strings.EqualFold(name, filegdb.Catalogue) {
			databases = append(databases, inner)
		}
	}
	for _, inner := range databases {
		folder, err := f.newFolder()
		if err != nil {
			return false, err
		}
		for _, member := range byFolder[inner] {
			if member.UncompressedSize64 > uint64(f.budget) {
				return false, errTooLarge
			}
			if err := f.unzipMember(ctx, member, filepath.Join(folder, path.Base(member.Name))); err != nil {
				return false, fmt.Errorf("cannot unpack %q: %w", member.Name, err)
			}
		}
		if err := f.addLayers(folder, path.Base(inner), &filegdb.Format); err != nil {
			return false, fmt.Errorf("%q in the archive: %w", path.Clean(inner), err)
		}
	}
	return len(databases) > 0, nil
}
