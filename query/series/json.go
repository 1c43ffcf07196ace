package series

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"cartouche/expr"
	"cartouche/sdo"
)

// jsonWalk says what a function gives of each item of a JSON array, or each member of an object.
type jsonWalk struct{ names, values, asText bool }

// jsonWalks has the functions by what follows json_ or jsonb_ in their names.
var jsonWalks = map[string]jsonWalk{
	"array_elements":      {values: true},
	"array_elements_text": {values: true, asText: true},
	"each":                {names: true, values: true},
	"each_text":           {names: true, values: true, asText: true},
	"object_keys":         {names: true},
}

func settleJSON(c *call) error {
	family, name, _ := strings.Cut(c.node.Name, "_")
	walk, json, text := jsonWalks[name], expr.Type{Type: sdo.JSON}, expr.Type{Type: sdo.Text}
	if family == "jsonb" {
		json.Class = expr.ClassJSONB
	}
	c.cast(0, json)
	value := expr.Member{Name: "value", Type: json}
	if walk.asText {
		value.Type = text
	}
	switch {
	case !walk.values:
		c.Fields = []expr.Member{{Name: c.node.Name, Type: text}}
	case walk.names:
		c.Fields = []expr.Member{{Name: "key", Type: text}, value}
	default:
		c.Fields = []expr.Member{value}
	}
	c.New = func() Generate {
		decoder := new(jsontext.Decoder)
		return func(_ context.Context, out *Output, args []*sdo.Column, row int) error {
			decoder.Reset(bytes.NewBuffer(args[0].BytesAt(row)), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
			return walk.generate(out, decoder, c.node.Name)
		}
	}
	return nil
}

func (w jsonWalk) generate(out *Output, decoder *jsontext.Decoder, function string) error {
	opening, closing, wanted := jsontext.Kind('['), jsontext.Kind(']'), "array"
	if w.names {
		opening, closing, wanted = '{', '}', "object"
	}
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != opening {
		return fmt.Errorf("%s needs a JSON %s", function, wanted)
	}
	for decoder.PeekKind() != closing {
		value, err := decoder.ReadValue()
		if w.names && err == nil {
			appendUnquoted(&out.Columns[0], value)
			value, err = decoder.ReadValue()
		}
		switch last := &out.Columns[len(out.Columns)-1]; {
		case err != nil:
			return err
		case !w.values:
		case w.asText && value.Kind() == 'n':
			last.AppendNull()
		case w.asText && value.Kind() == '"':
			appendUnquoted(last, value)
		default:
			last.AppendBytes(value)
		}
		if err := out.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

func appendUnquoted(dst *sdo.Column, quoted []byte) {
	dst.Bytes, _ = jsontext.AppendUnquote(dst.Bytes, quoted) // a lone surrogate is replaced
	dst.EndValue()
}
