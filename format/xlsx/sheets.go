package xlsx

import (
	"cmp"
	"context"
	"slices"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/sheet"
)

// layers lists the sheets of data. A lone one goes by the file's name.
func layers(path string) ([]string, error) {
	w, err := openWorkbook(path)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	names := w.names
	if len(names) > 1 {
		if err := cmp.Or(w.readStrings(), w.readStyles()); err != nil {
			return nil, err
		}
		names = w.dataSheets(context.Background())
	}
	if len(names) == 1 {
		return []string{""}, nil
	}
	return names, nil
}

// dataSheets leaves out covers, notes and legends: the sheets without a geometry
// or, if none has one, those that are not even tables.
func (w *workbook) dataSheets(ctx context.Context) []string {
	if len(w.names) == 1 {
		return w.names
	}
	var spatial, tables []string
	for i, name := range w.names {
		rows, err := (&source{workbook: w, sheetPart: w.parts[i]}).sample(ctx)
		if err != nil || sheet.HasGeometry(rows) { // reading a damaged sheet tells the damage
			spatial = append(spatial, name)
		} else if sheet.IsTable(rows) {
			tables = append(tables, name)
		}
	}
	for _, names := range [][]string{spatial, tables} {
		if len(names) > 0 {
			return names
		}
	}
	return w.names
}

// pick returns the place of the sheet to read. With the first sheet of data, it
// names those that are passed over.
func (w *workbook) pick(ctx context.Context, options format.ReadOptions) (int, error) {
	data := w.dataSheets(ctx)
	if options.Layer == "" && len(data) == 1 {
		options.Layer = data[0]
	} else if len(data) == 1 || options.Layer != data[0] {
		return chunks.Pick(w.names, options.Layer)
	}
	if others := slices.DeleteFunc(slices.Clone(w.names),
		func(name string) bool { return slices.Contains(data, name) }); len(others) > 0 {
		options.Notifyf("the sheets %q have no geometry, and are not read unless --source-layer names one", others)
	}
	return chunks.Pick(w.names, options.Layer)
}
