package loader

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/format"
	"cartouche/format/files"
	"cartouche/internal/option"
	"cartouche/nls"
	"cartouche/sdo"
)

// Reading says how to read files.
type Reading struct {
	format.ReadOptions
	// Format names the files' format, where their extension does not.
	Format string
	// CRS is what the files' coordinates are, whatever they say themselves.
	// "none" makes them plain planar.
	CRS string
	// Systems says, by column, what the coordinates of further geometries are.
	Systems map[string]string
	// Several says that other files are read with the same options. One that has a
	// geometry of its own then keeps it, whatever columns the options name.
	Several bool
	// KeepOwnCRS gives CRS only to a file that has no coordinate system, or one that cannot be read.
	KeepOwnCRS bool
	// PlainTables reads a CSV file or sheet that has no geometry as a plain table, which is otherwise refused.
	PlainTables bool
	// Used, unless nil, hears which options have an effect.
	Used Used
}

// Source is a layer that is in no file.
type Source struct {
	format.Source
	// Label stands for it in messages, and Name is that of its layer by default.
	Label, Name string
}

// columnReader is a format.Source that can give one column for less than all cost.
type columnReader interface {
	ReadColumn(ctx context.Context, place int, emit func(*sdo.Column) error) error
}

// input is one layer of one file, or a Source, which has no file.
type input struct {
	path, name string
	file       *files.File
	options    format.ReadOptions
	source     format.Source
	// stored is the source with the columns that the file has, for a bad file.
	stored    format.Source
	excerpter format.Excerpter // nil if the format has none
	// partitions is nil unless the folders in the path name columns.
	partitions map[string]sdo.Type
	// isAside marks a table with no geometry that came with other files.
	isAside bool
	system  *crs.CRS
	rejects []Reject
	// systems is Reading.Systems, and relabelled says that system is Reading.CRS.
	systems    map[string]string
	relabelled bool
}

// inputs are the layers of some files, in order.
type inputs struct {
	list  []*input
	files []*files.File
	// partitions has the types of the columns that folders name.
	partitions map[string]sdo.Type
	// merged says that the user names one layer for all files, so that any format has such columns.
	merged bool
	// noGeometry is the complaint about the first CSV file or sheet that is set aside.
	noGeometry error
}

func (in *inputs) close() {
	for _, one := range in.list {
		if one.source != nil {
			_ = one.source.Close()
		}
	}
	for _, file := range in.files {
		_ = file.Close()
	}
}

// openAll adds the layers of files, folders and patterns.
func (in *inputs) openAll(ctx context.Context, arguments []string, r Reading) error {
	paths, err := files.Expand(arguments)
	if err != nil {
		return err
	}
	in.partitions = partitionTypes(paths)
	r.Several = r.Several || len(paths) > 1
	for _, name := range paths {
		path, layer := files.SplitLayer(name)
		one := r
		one.Layer = cmp.Or(layer, r.Layer)
		if err := in.open(ctx, path, one, !slices.Contains(arguments, name)); err != nil {
			return err
		}
	}
	return in.checkAsides()
}

// checkAsides fails if no input has a geometry, though a table was expected to.
func (in *inputs) checkAsides() error {
	if slices.ContainsFunc(in.list, (*input).isSpatial) {
		return nil
	}
	return in.noGeometry
}

func (one *input) isSpatial() bool { return one.source.Schema().Geometry() >= 0 }

// open adds the layers of a file: all of them, or the one that r names. A file that
// isFound was not asked for by name.
func (in *inputs) open(ctx context.Context, path string, r Reading, isFound bool) error {
	file, err := files.Open(ctx, path, r.Format)
	if err != nil {
		return inFile(path, err)
	}
	in.files = append(in.files, file)
	names := file.Layers()
	if r.Layer != "" {
		names = []string{r.Layer}
	}
	r.Several = r.Several || len(names) > 1
	for _, name := range names {
		one := &input{path: path, name: name, file: file, options: r.ReadOptions, systems: r.Systems}
		if len(names) > 1 {
			one.options.Layer = name
		}
		one.options.Notices = func(notice error) { r.Notifyf("%s: %w", one.label(), notice) }
		in.list = append(in.list, one)
		mayBeAside := len(names) > 1 || isFound && !in.merged
		err := in.startAsAllowed(ctx, one, r)
		if mayBeAside && nls.HasMessage(err, nls.NoGeometry) {
			in.noGeometry, one.options.NoGeometry = cmp.Or(in.noGeometry, inFile(one.label(), err)), true
			err = in.start(ctx, one, r)
		}
		if err != nil {
			return inFile(one.label(), err)
		}
		one.isAside = !one.isSpatial() && !r.NoGeometry && (mayBeAside || isFound && one.format().Name == "dbf")
	}
	return nil
}

// withoutAsides leaves out the tables that only came along, where there is to be one layer.
func (in *inputs) withoutAsides() []*input {
	if !slices.ContainsFunc(in.list, (*input).isSpatial) {
		return in.list
	}
	return slices.DeleteFunc(slices.Clone(in.list), func(one *input) bool {
		if one.isAside {
			one.options.Notify("it has no geometry, and is left out")
		}
		return one.isAside
	})
}

func (in *inputs) adopt(source Source, r Reading) error {
	one := &input{path: source.Label, name: source.Name, source: source.Source, options: r.ReadOptions, systems: r.Systems}
	one.options.Notices = func(notice error) { r.Notifyf("%s: %w", one.label(), notice) }
	one.stored, in.list = one.source, append(in.list, one)
	r.Used.Add("type", "no-geometry")
	return inFile(one.label(), one.check(r))
}

// inFile says which file an error is about, unless it does itself.
func inFile(path string, err error) error {
	if err == nil || strings.Contains(err.Error(), path) && path != files.Stdin {
		return err
	}
	if path == files.Stdin {
		path = "standard input"
	}
	return fmt.Errorf("%s: %w", path, err)
}

func (one *input) label() string {
	if one.file != nil && len(one.file.Layers()) > 1 {
		return one.path + ", layer " + one.name
	}
	return one.path
}

func (one *input) format() *format.Format { return one.file.FormatOf(one.name) }

// startAsAllowed is start, but leaves out the options that are meant for another of a query's files.
func (in *inputs) startAsAllowed(ctx context.Context, one *input, r Reading) error {
	if r.KeepOwnCRS && r.CRS != "" {
		own := r
		own.CRS = ""
		err := in.startAsAllowed(ctx, one, own)
		if err == nil && (one.system != nil || !one.isSpatial()) {
			return nil
		}
	}
	err := in.start(ctx, one, r)
	if err == nil || !r.PlainTables {
		return err
	}
	if r.Several && one.options.NamesGeometry() && one.format().Sheet {
		named := one.options
		one.options.X, one.options.Y, one.options.WKT, one.options.LatLon, one.options.LonLat = "", "", "", "", ""
		r.Used = nil
		if in.startAsAllowed(ctx, one, r) == nil {
			return nil
		}
		one.options = named
	} else if nls.HasMessage(err, nls.NoGeometry) {
		one.options.NoGeometry = true
		return in.start(ctx, one, r)
	}
	return err
}

// start opens an input's source.
func (in *inputs) start(ctx context.Context, one *input, r Reading) error {
	if r.CRS != "" {
		system, err := crs.Parse(r.CRS)
		one.options.Degrees = err == nil && system.Geographic()
	}
	if one.format().Name == "parquet" || in.merged {
		one.partitions = in.partitions
	}
	if err := one.openSource(ctx, one.options); err != nil {
		return err
	}
	r.Used.addFormat(one.format(), one.options)
	if options := one.options; !one.format().Sheet {
		named := cmp.Or(options.X, options.WKT, options.LatLon, options.LonLat)
		if r.Several && (one.isSpatial() || one.source.Schema().IndexFold(named) < 0) {
			options.X, options.Y, options.WKT, options.LatLon, options.LonLat = "", "", "", "", ""
		}
		if options.NamesGeometry() {
			r.Used.Add("x", "y", "wkt", "lat-lon", "lon-lat", "decimal")
		}
		if options.NamesGeometry() || options.Decimal+options.DateOrder != "" {
			source, err := files.Reinterpret(ctx, one.source, options)
			if err != nil {
				return err
			}
			one.source = source
		}
	}
	return one.check(r)
}

// openSource takes the place of any source that the input has.
func (one *input) openSource(ctx context.Context, options format.ReadOptions) error {
	found, _ := partitionsOf(one.path)
	if len(found) > 0 && one.partitions != nil { // the format knows nothing of those columns
		options.Types = maps.Clone(options.Types)
		maps.DeleteFunc(options.Types, func(name string, _ sdo.Type) bool {
			return slices.ContainsFunc(found, func(p partition) bool { return strings.EqualFold(p.Name, name) })
		})
	}
	options.Types = maps.Clone(options.Types)
	for name, t := range options.Types {
		if t == sdo.WKB { // the load reads these itself, since a value may name its SRID
			options.Types[name] = sdo.Text
		}
	}
	source, err := one.file.Source(ctx, options)
	if err != nil {
		return err
	}
	if one.source != nil {
		_ = one.source.Close()
	}
	one.excerpter, _ = source.(format.Excerpter)
	if one.partitions != nil {
		source = withPartitions(source, one.path, one.partitions)
	}
	one.source, one.stored = source, source
	return nil
}

// check holds the options against the source, and settles its coordinate system.
func (one *input) check(r Reading) (err error) {
	system := r.CRS
	if system != "" && one.isSpatial() && !one.options.NoGeometry || strings.EqualFold(system, "none") {
		r.Used.Add("crs")
	}
	schema := one.source.Schema()
	for name := range one.options.Types {
		if schema.IndexFold(name) < 0 {
			return option.Errorf("--type: %w", expr.NoSuchColumn(name, fieldNames(schema)))
		}
	}
	switch {
	case strings.EqualFold(system, "none"):
	case system != "" && slices.ContainsFunc(schema.Fields, func(f sdo.Field) bool {
		return f.Type == sdo.Shape || one.typeOf(f) == sdo.WKB
	}):
		one.relabelled = true
		r.Used.Add("crs")
		one.system, err = crs.Parse(system)
	case schema.Geometry() >= 0 && schema.CRS != "":
		if one.system, err = crs.Parse(schema.CRS); err != nil {
			err = option.Errorf("%w; say what the coordinates are with --crs EPSG:n, or --crs none", err)
		}
	}
	return err
}

func fieldNames(schema sdo.Schema) (names []string) {
	for _, field := range schema.Fields {
		names = append(names, field.Name)
	}
	return names
}

// keepSpelling reads as such the columns that are to be text or decimals, so that 1.50
// does not become 1.5 on the way. nameOf gives a field's name in the target.
func (one *input) keepSpelling(ctx context.Context, target sdo.Schema, nameOf func(sdo.Field) string) error {
	if one.file == nil {
		return nil
	}
	isSheet := one.format().Sheet
	// Opening it anew would undo files.Reinterpret.
	isPlainJSON := strings.HasPrefix(one.format().Name, "geojson") && !one.options.NamesGeometry() &&
		one.options.Decimal+one.options.DateOrder == ""
	types := map[string]sdo.Type{}
	for _, field := range one.source.Schema().Fields {
		i := target.Index(nameOf(field))
		if i < 0 || field.Type == sdo.Shape || field.Type == target.Fields[i].Type {
			continue
		}
		switch to := target.Fields[i].Type; {
		case isSheet && (to == sdo.Text || to == sdo.Decimal && field.Type != sdo.Integer),
			isPlainJSON && to == sdo.Decimal && field.Type == sdo.Real:
			types[field.Name] = to
		}
	}
	if len(types) == 0 {
		return nil
	}
	options := one.options
	maps.Copy(types, options.Types)
	options.Types, options.Notices = types, nil
	return inFile(one.label(), one.openSource(ctx, options))
}
