package filegdb

import (
	"context"
	"fmt"
	"slices"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/sdo"
)

// codesSuffix follows a table's name in that of the layer that explains its codes.
const codesSuffix = "__CODES"

// coding is the part of a table's definition that gives its fields domains and subtypes.
type coding struct {
	Fields []struct {
		Name, DomainName string
	} `xml:"GPFieldInfoExs>GPFieldInfoEx"`
	SubtypeFieldName string
	Subtypes         []struct {
		SubtypeName, SubtypeCode string
		Fields                   []struct {
			FieldName, DomainName string
		} `xml:"FieldInfos>SubtypeFieldInfo"`
	} `xml:"Subtypes>Subtype"`
}

// domain is the definition of one. That of a range has no values.
type domain struct {
	Values []struct{ Name, Code string } `xml:"CodedValues>CodedValue"`
}

// codes is a format.Source. Each row is a field, the subtype for which the row
// holds or nothing, a code and its description.
type codes [][4]string

// maxCodes bounds the rows, since many fields and subtypes can share a long domain.
const maxCodes = 1_000_000

func (d *database) codes(table coding) (rows codes) {
	add := func(field, subtype, name string) {
		for _, v := range d.domains[name].Values {
			if len(rows) > maxCodes {
				return
			}
			rows = append(rows, [4]string{field, subtype, v.Code, v.Name})
		}
	}
	for _, f := range table.Fields {
		add(f.Name, "", f.DomainName)
	}
	for _, s := range table.Subtypes {
		rows = append(rows, [4]string{table.SubtypeFieldName, "", s.SubtypeCode, s.SubtypeName})
		for _, f := range s.Fields {
			add(f.FieldName, s.SubtypeCode, f.DomainName)
		}
	}
	return rows
}

// announce says where the descriptions of a table's codes are, if it has any.
func (c codes) announce(table string, notices format.Notices) {
	var fields []string
	for _, row := range c {
		if len(fields) <= format.MaxFields && !slices.Contains(fields, row[0]) {
			fields = append(fields, row[0])
		}
	}
	if fields != nil {
		notices.Notifyf("the columns %q hold codes: read their descriptions with --source-layer %s",
			fields, table+codesSuffix)
	}
}

func (c codes) Schema() (schema sdo.Schema) {
	for _, name := range [...]string{"field", "subtype", "code", "description"} {
		schema.Fields = append(schema.Fields, sdo.Field{Name: name, Type: sdo.Text})
	}
	return schema
}

func (c codes) Read(_ context.Context, emit func(*format.Chunk) error) error {
	if len(c) > maxCodes {
		return fmt.Errorf("the table has more than %d codes, which is the limit", maxCodes)
	}
	b := chunks.NewBuilder(c.Schema().Fields, "record")
	for n, row := range c {
		b.StartRow(int64(n + 1))
		for i, text := range row {
			if i == 1 && text == "" {
				b.Columns[i].AppendNull()
			} else {
				b.Columns[i].AppendBytes([]byte(text))
			}
		}
		if err := b.EndRow(emit); err != nil {
			return err
		}
	}
	return b.Flush(emit)
}

func (c codes) Close() error { return nil }
