package driver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"cartouche/sdo"
)

// Querier runs queries. A Tx is one.
type Querier interface {
	// Select returns all rows of a result. It asks types once what to read the columns as.
	// Use All, One, Value or Columns, which know that from a Go type.
	Select(ctx context.Context, types Types, sql string, args ...any) (*sdo.Batch, error)
}

// Types returns the fields that a result with the named columns is read as.
type Types func(names []string) ([]sdo.Field, error)

// All returns the rows of a result. T is a scalar, for a result of one column, or a struct.
//
// Each column goes to the exported field that has its name in a `db:"name"` tag or, with no tag,
// as its own name but for case and underscores. A column with no field is an error. With
// `db:"name,json"` the column is JSON text, which is decoded into the field.
//
// A scalar is a string, an integer, a float64, a bool, a time.Time, a slice or an array of bytes, or a
// pointer to one of them. Null gives the zero value, so only a pointer tells it apart.
func All[T any](ctx context.Context, conn Querier, sql string, args ...any) ([]T, error) {
	rows, targets, err := query[T](ctx, conn, sql, args)
	if err != nil {
		return nil, err
	}
	values := make([]T, rows.Len())
	for row := range values {
		value := reflect.ValueOf(&values[row]).Elem()
		for i, target := range targets {
			if err := target.set(value, &rows.Columns[i], row); err != nil {
				return nil, fmt.Errorf("column %s of the row with %s %s: %w",
					target.Name, targets[0].Name, rows.Columns[0].AppendText(nil, row), err)
			}
		}
	}
	return values, nil
}

// One returns the first row as All does, and whether there is one.
func One[T any](ctx context.Context, conn Querier, sql string, args ...any) (first T, found bool, err error) {
	values, err := All[T](ctx, conn, sql, args...)
	if len(values) == 0 {
		return first, false, err
	}
	return values[0], true, nil
}

// Value is One for a caller to whom no row means the zero value.
func Value[T any](ctx context.Context, conn Querier, sql string, args ...any) (T, error) {
	value, _, err := One[T](ctx, conn, sql, args...)
	return value, err
}

// Any reports whether a query gives a row.
func Any(ctx context.Context, conn Querier, sql string, args ...any) (bool, error) {
	rows, err := conn.Select(ctx,
		func(names []string) ([]sdo.Field, error) { return make([]sdo.Field, len(names)), nil }, sql, args...)
	return err == nil && rows.Len() > 0, err
}

// Columns returns a large result by column, with no work for each row. The fields of T are
// named as for All, and each is an sdo.Column with its type in the tag: `db:"old_gid,integer"`.
// The default is text.
func Columns[T any](ctx context.Context, conn Querier, sql string, args ...any) (columns T, err error) {
	rows, targets, err := query[T](ctx, conn, sql, args)
	if err != nil {
		return columns, err
	}
	value := reflect.ValueOf(&columns).Elem()
	for i, target := range targets {
		value.FieldByIndex(target.index).Set(reflect.ValueOf(rows.Columns[i]))
	}
	return columns, nil
}

// target is where a column goes in a Go value.
type target struct {
	sdo.Field
	index  []int // nil for a scalar
	isJSON bool
}

// query returns a result, and the target of each of its columns in a T.
func query[T any](ctx context.Context, conn Querier, sql string, args []any) (*sdo.Batch, []target, error) {
	goType := reflect.TypeFor[T]()
	var targets []target
	rows, err := conn.Select(ctx, func(names []string) ([]sdo.Field, error) {
		known := targetsOf(goType)
		fields := make([]sdo.Field, len(names))
		for i, name := range names {
			t, found := known[foldName(name)]
			if !found && len(names) == 1 {
				t, found = known[""]
			}
			if !found {
				return nil, fmt.Errorf("%v has no field for the column %q", goType, name)
			}
			t.Name = name
			targets = append(targets, t)
			fields[i] = t.Field
		}
		return fields, nil
	}, sql, args...)
	return rows, targets, err
}

func foldName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

var knownTargets sync.Map // of map[string]target, by reflect.Type

// targetsOf returns the targets of a type by their folded names. That of a scalar is "".
func targetsOf(goType reflect.Type) map[string]target {
	if known, found := knownTargets.Load(goType); found {
		return known.(map[string]target)
	}
	targets := map[string]target{}
	if scalar, ok := scalarType(goType); ok {
		targets[""] = target{Field: sdo.Field{Type: scalar}}
	} else if goType.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(goType) {
			name, option, _ := strings.Cut(field.Tag.Get("db"), ",")
			if name == "" {
				name = field.Name
			}
			if t, ok := targetOf(field, option); ok {
				targets[foldName(name)] = t
			}
		}
	}
	knownTargets.Store(goType, targets)
	return targets
}

func targetOf(field reflect.StructField, option string) (t target, ok bool) {
	t.index = field.Index
	switch {
	case !field.IsExported():
	case field.Type == reflect.TypeFor[sdo.Column]():
		ok = option == "" || t.Type.UnmarshalText([]byte(option)) == nil
	case option == "json":
		t.isJSON, ok = true, true
	default:
		t.Type, ok = scalarType(field.Type)
	}
	return t, ok
}

func scalarType(goType reflect.Type) (sdo.Type, bool) {
	switch goType.Kind() {
	case reflect.Pointer:
		return scalarType(goType.Elem())
	case reflect.String:
		return sdo.Text, true
	case reflect.Int, reflect.Int32, reflect.Int64:
		return sdo.Integer, true
	case reflect.Float64:
		return sdo.Real, true
	case reflect.Bool:
		return sdo.Boolean, true
	case reflect.Slice, reflect.Array:
		return sdo.Binary, goType.Elem().Kind() == reflect.Uint8
	}
	return sdo.Instant, goType == reflect.TypeFor[time.Time]()
}

func (t *target) set(value reflect.Value, c *sdo.Column, row int) error {
	if c.IsNull(row) {
		return nil
	}
	if t.index != nil {
		value = value.FieldByIndex(t.index)
	}
	if t.isJSON {
		return json.Unmarshal(c.BytesAt(row), value.Addr().Interface())
	}
	if value.Kind() == reflect.Pointer {
		value.Set(reflect.New(value.Type().Elem()))
		value = value.Elem()
	}
	switch {
	case t.Type == sdo.Text:
		value.SetString(string(c.BytesAt(row)))
	case t.Type == sdo.Integer:
		value.SetInt(c.Ints[row])
	case t.Type == sdo.Real:
		value.SetFloat(c.Reals[row])
	case t.Type == sdo.Boolean:
		value.SetBool(c.Ints[row] != 0)
	case t.Type == sdo.Instant:
		value.Set(reflect.ValueOf(sdo.Instant.Time(c.Ints[row])))
	case value.Kind() == reflect.Array:
		copy(value.Bytes(), c.BytesAt(row))
	default:
		value.SetBytes(bytes.Clone(c.BytesAt(row)))
	}
	return nil
}
