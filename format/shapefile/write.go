package shapefile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/output"
	"cartouche/internal/scratch"
	"cartouche/sdo"
)

// maxFileBytes is the most that other programs read of a .shp or .dbf.
const maxFileBytes = math.MaxInt32

var errTooLarge = errors.New("a shapefile holds at most 2 GB of shapes and 2 GB of attributes: " +
	"write a GeoPackage (.gpkg) or GeoParquet (.parquet) instead")

// writer spools its rows, since the headers need the columns' widths and every
// shape needs the ordinates that any has.
type writer struct {
	path     string
	options  format.WriteOptions
	geometry int
	prj      string
	table    *tableWriter
	shapes   shapeWriter
	spool    *output.Spool // of WKB, each after its length
	rows     int64
	buffer   []byte
}

func create(path string, schema sdo.Schema, options format.WriteOptions) (format.Writer, error) {
	w := &writer{path: path, options: options, geometry: schema.Geometry(), shapes: shapeWriter{tally: output.NewTally()}}
	for _, twin := range spellings(stem(path) + ".shp") {
		if stem(twin) == stem(path) && !sameFile(twin, path) && !strings.EqualFold(filepath.Ext(path), ".zip") {
			return nil, fmt.Errorf("%s would take the .dbf and .shx of %s, which is there: choose another name", path, twin)
		}
	}
	system, err := output.CRS(schema)
	if err != nil {
		return nil, err
	} else if system != nil {
		w.prj = system.ESRI()
	}
	if w.table, err = newTableWriter(filepath.Dir(path), schema, options); err != nil {
		return nil, err
	}
	if w.spool, err = output.NewSpool(filepath.Dir(path)); err != nil {
		w.table.spool.Discard()
		return nil, err
	}
	return w, nil
}

func (w *writer) Write(rows *sdo.Batch) error {
	w.buffer = w.buffer[:0]
	for row := range rows.Len() {
		var g sdo.Geometry
		if w.geometry >= 0 {
			g = rows.Columns[w.geometry].Shapes.At(row)
		}
		w.rows++
		if err := w.shapes.admit(&g); err != nil {
			return fmt.Errorf("row %d: %w", w.rows, err)
		}
		start := len(w.buffer) + 4
		w.buffer = append(w.buffer, 0, 0, 0, 0)
		if !g.IsEmpty() {
			w.buffer = g.AppendWKB(w.buffer)
		}
		le.PutUint32(w.buffer[start-4:], uint32(len(w.buffer)-start))
	}
	if _, err := w.spool.Write(w.buffer); err != nil {
		return err
	}
	return w.table.write(rows)
}

func (w *writer) Abort() {
	w.spool.Discard()
	w.table.spool.Discard()
}

func (w *writer) Close() error {
	defer w.Abort()
	w.shapes.report(w.options.Notices)
	w.table.report(w.options.Notices)
	extensions := []string{".shp", ".shx", ".dbf", ".cpg", ".prj"}
	if w.prj == "" {
		extensions = extensions[:4]
	}
	zipped := strings.EqualFold(filepath.Ext(w.path), ".zip")
	var files []*scratch.Replacement
	for i, extension := range extensions {
		path := w.ownFile(extension)
		if i == 0 || zipped { // a zip's parts are never committed
			path = w.path
		} else if path == "" {
			path = stem(w.path) + extension
		}
		file, err := scratch.Replace(path, 0o666)
		if err != nil {
			return err
		}
		defer file.Abort()
		files = append(files, file)
	}
	table := make(chan error)
	go func() { table <- w.table.finish(files[2]) }()
	err := w.writeShapes(files[0], files[1])
	if tableErr := <-table; err == nil {
		err = tableErr
	}
	for i, text := range []string{w.table.codePage, w.prj}[:len(files)-3] {
		if err == nil {
			_, err = files[3+i].WriteString(text)
		}
	}
	if err != nil {
		return err
	}
	if zipped {
		return w.zip(files, extensions)
	}
	return w.commit(files)
}

// ownFile returns a side file that is there already, or "". One whose name differs
// in letter case before the extension may belong to another shapefile.
func (w *writer) ownFile(extension string) string {
	if path := sideFile(w.path, extension); stem(path) == stem(w.path) {
		return path
	}
	return ""
}

// commit moves the files into place, and removes side files that would now be wrong.
func (w *writer) commit(files []*scratch.Replacement) error {
	stale := []string{".qix", ".sbn", ".sbx", ".qpj"}
	if w.prj == "" {
		stale = append(stale, ".prj")
	}
	// The .shp goes first and comes last, so that a kill cannot leave old shapes with new attributes.
	if err := files[0].Vacate(); err != nil {
		return err
	}
	for _, file := range files[1:] {
		if err := file.Commit(); err != nil {
			return err
		}
	}
	for _, extension := range stale {
		if path := w.ownFile(extension); path != "" {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return files[0].Commit()
}

func (w *writer) zip(parts []*scratch.Replacement, extensions []string) error {
	file, err := scratch.Replace(w.path, 0o666)
	if err != nil {
		return err
	}
	defer file.Abort()
	archive := output.NewZip(file)
	name := strings.TrimSuffix(stem(filepath.Base(w.path)), ".shp")
	for i, part := range parts {
		member, err := archive.Add(name + extensions[i])
		if err != nil {
			return err
		}
		if _, err = io.Copy(member, io.NewSectionReader(part, 0, maxFileBytes)); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return file.Commit()
}

func (w *writer) writeShapes(shpFile, shxFile *scratch.Replacement) error {
	in, err := w.spool.Rewind()
	if err != nil {
		return err
	}
	shp, shx := bufio.NewWriterSize(shpFile, 1<<18), bufio.NewWriterSize(shxFile, 1<<16)
	record := make([]byte, headerSize)
	shp.Write(record) // errors stay in the buffer until Flush
	shx.Write(record)
	size := int64(headerSize)
	var g sdo.Geometry
	w.shapes.begin()
	for row := range w.rows {
		if w.buffer, err = chunks.ReadSized(in, w.buffer[:0]); err != nil {
			return err
		}
		g.Reset()
		if len(w.buffer) > 0 {
			if err := g.UnmarshalBinary(w.buffer); err != nil {
				return err
			}
		}
		record = w.shapes.append(record[:8], &g)
		be.PutUint32(record, uint32(size/2))
		be.PutUint32(record[4:], uint32(len(record)-8)/2)
		shx.Write(record[:8])
		be.PutUint32(record, uint32(row+1))
		shp.Write(record)
		size += int64(len(record))
		if size > maxFileBytes {
			return errTooLarge
		}
	}
	if err := errors.Join(shp.Flush(), shx.Flush()); err != nil {
		return err
	}
	if _, err = shpFile.WriteAt(w.shapes.header(size), 0); err == nil {
		_, err = shxFile.WriteAt(w.shapes.header(headerSize+8*w.rows), 0)
	}
	return err
}
