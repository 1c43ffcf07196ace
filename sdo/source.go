package sdo

import (
	"context"
	"fmt"
	"iter"
	"slices"
)

// Source is features that a query can read: a stored layer, a file, a link or
// another query. Sources are compared with ==, so implement it on a pointer.
type Source interface {
	// Info costs nothing.
	Info() Info
	// Summary is exact, and may take a pass over the features.
	Summary(ctx context.Context) (Summary, error)
	// Scan gives at least the needed features, in gid order, with the fields that
	// Need.Of leaves. The reading may wait until the batches are ranged over.
	Scan(ctx context.Context, need Need) (Scan, error)
}

// Info is what is known of a source without reading it.
type Info struct {
	Name string
	// Schema has the gid first and any geometry last.
	Schema Schema
	// Size is about how many features there are, or 0 if that is unknown.
	Size int64
	// Declared has the columns that SQL has declared, in its order.
	Declared []Declaration
}

// HasGeometry reports whether the source is more than a plain table.
func (i Info) HasGeometry() bool { return i.Schema.Geometry() >= 0 }

// NeedGeometry refuses a plain table.
func (i Info) NeedGeometry() error {
	if !i.HasGeometry() {
		return fmt.Errorf("%s is a plain table, with no geometry", i.Name)
	}
	return nil
}

// Need says what a query will read of a source. A source may give more features
// than are needed, and says in Met what it has seen to.
type Need struct {
	// Fields names the attributes. The gid and the geometry always come.
	Fields []string
	// Boxes, unless nil, says that only features whose bounds meet one of them matter.
	Boxes []Box
	// Conditions are joined by AND.
	Conditions []Condition
	// Limit is given only when Boxes and Conditions are the query's whole filter.
	Limit *int64
}

// NeedAll returns the need of every feature and every field of a schema.
func NeedAll(schema Schema) Need {
	var need Need
	for _, field := range schema.Fields {
		need.Fields = append(need.Fields, field.Name)
	}
	return need
}

// Of returns the needed part of a schema.
func (n Need) Of(schema Schema) Schema {
	schema.Fields = slices.DeleteFunc(slices.Clone(schema.Fields), func(f Field) bool {
		return f.Name != GIDField && f.Type != Shape && !slices.Contains(n.Fields, f.Name)
	})
	return schema
}

// Condition compares a field with constants. As in SQL, a null meets only IsNull.
type Condition struct {
	Field string
	Test  Test
	// Values has the field's type: any number of rows for Equal, none for IsNull
	// and NotNull, and otherwise one.
	Values Column
}

// Test is the comparison of a Condition.
type Test uint8

// The tests. Equal is met by any of the values.
const (
	Equal Test = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	IsNull
	NotNull
)

// Scan is one reading of a source.
type Scan struct {
	// Batches may be ranged over once, and ends at its first error. No batch is
	// empty, and each is the caller's to keep.
	Batches iter.Seq2[*Batch, error]
	Met     Met
}

// Met is the part of a Need that the batches of a Scan meet exactly, which the query
// need not test again. The zero value is nothing. Boxes are never met exactly.
type Met struct {
	// Conditions has the places, among the Need's, of those that every row meets.
	Conditions []int
	// Limit says that no more rows come than the Need's Limit.
	Limit bool
}

// Producer passes batches to add, which takes them over, until either fails.
type Producer func(add func(*Batch) error) error
