// Package chunks has what the readers of GIS formats share: naming fields,
// picking a layer, and filling chunks.
package chunks

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/internal/option"
	"cartouche/sdo"
)

// A chunk ends when it has this many rows, or came from this many bytes.
const (
	Rows  = 4096
	Bytes = 2 << 20
)

// Curves is the notice for a file with arcs.
const Curves = "curves were turned into straight segments, each spanning at most 2 degrees of arc"

// Schema makes field names distinct, and adds the geometry field if there is one.
func Schema(fields []sdo.Field, spatial bool, system string, notices format.Notices) (sdo.Schema, error) {
	if len(fields) > format.MaxFields {
		return sdo.Schema{}, TooManyFields()
	}
	given, used := map[string]bool{}, map[string]bool{}
	for _, f := range fields {
		given[f.Name] = true
	}
	taken := func(name string) bool { return given[name] || used[name] }
	schema := sdo.Schema{Fields: slices.Clone(fields)}
	for i, f := range fields {
		name := f.Name
		if name == "" {
			name = sdo.UniqueName(fmt.Sprintf("field_%d", i+1), taken)
		} else if used[name] {
			name = sdo.UniqueName(name, taken)
			notices.Notifyf("more than one column is named %q; column %d is read as %q", f.Name, i+1, name)
		}
		schema.Fields[i].Name, used[name] = name, true
	}
	if spatial {
		schema.Fields = append(schema.Fields, sdo.Field{Name: sdo.UniqueName(sdo.GeometryField, taken), Type: sdo.Shape})
		schema.CRS = system
	}
	return schema, nil
}

// CRS returns the system that a file gives both by EPSG code and by definition.
// The definition counts only if the code is not known.
func CRS(code, definition string) string {
	if known, err := crs.Parse("EPSG:" + code); (err != nil || known.EPSG() == 0) && definition != "" {
		return definition
	}
	return "EPSG:" + code
}

// TooManyFields is the error for a file that passes format.MaxFields.
func TooManyFields() error {
	return fmt.Errorf("the file has more than %d columns, which is the limit", format.MaxFields)
}

// Pick returns the place of the layer wanted, which need not be named if it is
// the only one. Letter case counts only where it tells two layers apart.
func Pick(layers []string, wanted string) (int, error) {
	switch {
	case len(layers) == 0:
		return 0, fmt.Errorf("the file has no layers")
	case wanted == "" && len(layers) == 1:
		return 0, nil
	case wanted == "":
		return 0, option.Errorf("the file has %d layers: pick one of %q with --source-layer", len(layers), layers)
	}
	i := slices.Index(layers, wanted)
	if i < 0 {
		i = slices.IndexFunc(layers, func(name string) bool { return strings.EqualFold(name, wanted) })
	}
	if i < 0 {
		return 0, fmt.Errorf("the file has no layer %q: its layers are %q", wanted, layers)
	}
	return i, nil
}

// WantsText reports whether the user asks for a column as text.
func WantsText(options format.ReadOptions, column string) bool {
	if wanted, ok := options.Types[column]; ok {
		return wanted == sdo.Text
	}
	for name, wanted := range options.Types {
		if strings.EqualFold(name, column) {
			return wanted == sdo.Text
		}
	}
	return false
}

// Reserve makes room for this many vertices in the chunk's last column.
func Reserve(c *format.Chunk, vertices int) {
	if last := &c.Columns[len(c.Columns)-1]; last.Type == sdo.Shape {
		last.Shapes.XY = slices.Grow(last.Shapes.XY, vertices)
	}
}

// Fail gives a column a null in place of a value that could not be read, and
// rejects that row, unless it is rejected already.
func Fail(c *format.Chunk, column int, err error) {
	row := c.Columns[column].Len()
	c.Columns[column].AppendNull()
	Reject(c, row, err)
}

// Reject rejects a row, unless it is rejected already.
func Reject(c *format.Chunk, row int, err error) {
	at, found := slices.BinarySearchFunc(c.Rejects, row, func(r format.Reject, row int) int { return r.Row - row })
	if !found {
		c.Rejects = slices.Insert(c.Rejects, at, format.Reject{Row: row, Err: err})
	}
}

// Once is a notice that any worker can raise, and that is given once.
type Once struct {
	raised atomic.Bool
	given  bool
}

// Raise marks the notice as due, if due is true.
func (o *Once) Raise(due bool) {
	if due {
		o.raised.Store(true)
	}
}

// Give passes on the message if it is due. Only one goroutine may call it.
func (o *Once) Give(notices format.Notices, message string, args ...any) {
	if !o.given && o.raised.Load() {
		o.given = true
		notices.Notifyf(message, args...)
	}
}

// Resize returns a slice of n items, in buffer's memory if they fit.
func Resize[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }
