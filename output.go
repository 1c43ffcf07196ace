package cartouche

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cartouche/expr"
	"cartouche/format"
	"cartouche/format/files"
	"cartouche/format/picture"
	"cartouche/format/table"
	"cartouche/internal/option"
	"cartouche/query"
)

// Output says where a result is written, and how.
type Output struct {
	// Path is a file, which is replaced only once the result is whole. If it is empty the result goes to Writer.
	Path   string
	Writer io.Writer
	// Format is a name such as "gpkg", "table" or "png". The default follows Path's extension, and is else CSV.
	Format string
	// Layer is the name of the layer or sheet in the file. The default is an exported layer's own, and else the file's.
	Layer string
	// Encoding is the character set of a text file or Shapefile.
	Encoding string
	// Precision, unless nil, is how many decimal places coordinates keep.
	Precision *int
	// DMS has a table show points in degrees, minutes and seconds.
	DMS bool
	// NoFormulaGuard leaves text in CSV as it is, even if a spreadsheet would run it.
	NoFormulaGuard bool
	// Mode Replace lets Path be a file that the query reads.
	Mode Mode
	// Map is for the formats png and svg.
	Map Map
	// Idle, unless nil, may be called while the file is being finished, if the store is no longer needed by then.
	Idle func()
}

// Lookup returns the format that the output asks for, and refuses the options that it has no use for.
func (o Output) Lookup() (*format.Format, error) {
	f, err := o.lookup(context.Background(), picture.Options{})
	if err != nil {
		return nil, err
	}
	switch {
	case o.isMap() && o.Precision != nil:
		return nil, option.Errorf("--precision is for files of features, and not for a map")
	case !o.isMap() && o.Map.firstGiven() != "":
		return nil, option.Errorf("%s is for a map: write one as png or svg", o.Map.firstGiven())
	case o.DMS && f != &table.Format:
		return nil, option.Errorf("--dms is for a table: add --format table")
	// A Shapefile that goes to a stream is a zip archive, whose files take the name.
	case o.Layer != "" && !f.NamesLayer && (o.Path != "" || f.NewWriter != nil):
		return nil, option.Errorf("--output-layer would have no effect: the format %s holds no name of a layer", f.Name)
	}
	return f, nil
}

func (o Output) lookup(ctx context.Context, drawing picture.Options) (*format.Format, error) {
	switch o.formatName() {
	case "png":
		return picture.PNG(ctx, drawing), nil
	case "svg":
		return picture.SVG(ctx, drawing), nil
	case "":
		if o.Path == "" {
			return files.Lookup("", "csv")
		}
	}
	return files.Lookup(o.Path, o.Format)
}

func (o Output) formatName() string {
	return strings.ToLower(cmp.Or(o.Format, strings.TrimPrefix(filepath.Ext(o.Path), ".")))
}

func (o Output) isMap() bool { return o.formatName() == "png" || o.formatName() == "svg" }

// Write writes a query's result, and returns the number of rows.
func (s *Store) Write(ctx context.Context, q Query, o Output) (rows int64, err error) {
	err = s.call(ctx, func(c *session) error {
		f, err := o.Lookup()
		switch {
		case err != nil:
			return err
		case o.Path == "" && o.Writer == nil:
			return errors.New("the output needs a Path or a Writer")
		case o.Path != "" && s.stored.Occupies(o.Path):
			return option.Errorf("--output names the store itself: use --into to keep a result there")
		}
		p, err := c.prepare(ctx, q)
		if err != nil {
			return err
		}
		p.Options.LonLat = f.LonLat
		if f == &table.Format { // a person will read it
			p.Options.NLS = p.Options.NLS.SortingForPeople()
		}
		a, err := c.plan(ctx, p)
		if err != nil {
			return err
		}
		if err := c.write(ctx, a, o, f); err != nil {
			return err
		}
		rows, err = a.finish()
		return err
	})
	return rows, err
}

func (c *session) write(ctx context.Context, a *answer, o Output, f *format.Format) error {
	options := format.WriteOptions{Layer: cmp.Or(o.Layer, a.layerName(o.Path)), Encoding: o.Encoding, NLS: c.config.NLS,
		Memory: c.config.Memory, DMS: o.DMS, Precision: o.Precision, Unguarded: o.NoFormulaGuard, Notices: c.Notices}
	if site := c.links.InFile(o.Path); site != nil {
		return option.Errorf("--output names the store of link %s: use --into %[1]s:LAYER to keep a result there", site)
	}
	replacesInput, err := a.isReplacedBy(ctx, o.Path, f, options.Layer)
	switch {
	case err != nil:
		return err
	case replacesInput && o.Mode != Replace:
		return option.Errorf("--output would replace %s, which the query reads: choose another name, or add --replace", o.Path)
	case f == &table.Format:
		options.Measures = a.measures()
	case o.isMap():
		drawing, err := a.drawing(ctx, o.Map)
		if err != nil {
			return err
		}
		f, _ = o.lookup(ctx, drawing) // which finds a map's format without fail
	}
	w, err := files.Create(f, o.Path, o.Writer, a.plan.Schema, options)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := a.plan.Write(ctx, w); err != nil {
		return err
	}
	if replacesInput && a.plan.Report.Rows == 0 {
		return emptyReplacement(o.Path)
	}
	if err := c.runRest(); err != nil {
		return err
	}
	var closing sync.WaitGroup // closing the store takes a millisecond, and so does closing the file
	defer closing.Wait()
	closing.Go(func() {
		c.release()
		if c.tx == nil && o.Idle != nil {
			o.Idle()
		}
	})
	return w.Close()
}

// layerName returns the name of the result in a file, or nothing if the file is to give its own.
func (a *answer) layerName(path string) string {
	// Another query's result is a new thing, and must not replace the layer it came from.
	if export, ok := a.query.(query.Export); ok && !export.Groups() {
		switch in := a.inputs[0]; {
		case in.site != nil:
			return a.sources[0].Info().Name
		case in.layer+a.Reading.Layer != "":
			return cmp.Or(in.layer, a.Reading.Layer)
		case in.path != files.Stdin:
			return files.Stem(in.path)
		}
	}
	if path == "" {
		return strings.Join(a.sourceNames(), "_")
	}
	return ""
}

// maxNamed is the most sources that a result is named after.
const maxNamed = 3

func (a *answer) sourceNames() (names []string) {
	for _, source := range a.sources[:min(len(a.sources), maxNamed)] {
		names = append(names, source.Info().Name)
	}
	return names
}

// isReplacedBy reports whether a result would take the place of a file that the query reads, which a slip of
// the shell's completion asks for. Another layer of a GeoPackage is safe.
func (a *answer) isReplacedBy(ctx context.Context, path string, f *format.Format, layerName string) (bool, error) {
	target, err := os.Stat(path)
	if err != nil || !target.Mode().IsRegular() {
		return false, nil
	}
	isTarget := func(part string) bool {
		source, err := os.Stat(part)
		return err == nil && os.SameFile(source, target)
	}
	for _, in := range a.inputs {
		if in.site != nil || !slices.ContainsFunc(files.Parts(in.path), isTarget) {
			continue
		}
		if f.Name != "gpkg" || !strings.EqualFold(filepath.Ext(path), ".gpkg") {
			return true, nil
		}
		read := []string{cmp.Or(in.layer, a.Reading.Layer)}
		if read[0] == "" {
			file, err := files.Open(ctx, path, "")
			if err != nil {
				return false, err
			}
			read = file.Layers()
			_ = file.Close() // it was only read
		}
		if containsFold(read, cmp.Or(layerName, files.Stem(path))) {
			return true, nil
		}
	}
	return false, nil
}

// measures returns the columns that a table shows with units.
func (a *answer) measures() map[string]format.Measure {
	measures := map[string]format.Measure{}
	for i, c := range a.plan.Columns {
		switch name := a.plan.Schema.Fields[i].Name; c.Type.Unit {
		case expr.Metres:
			measures[name] = format.Metres
		case expr.SquareMetres:
			measures[name] = format.SquareMetres
		}
	}
	return measures
}
