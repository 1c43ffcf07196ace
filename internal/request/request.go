// Package request reads a query, and what is to become of its result, from the flags of a command or the
// parameters of a URL, which have the same names.
package request

import (
	"strconv"
	"strings"

	"cartouche"
	"cartouche/internal/option"
	"cartouche/query/named"
)

// Question reads a query of the named layers.
func Question(v named.Values, read named.Reader, names []string) (q cartouche.Question, err error) {
	q.Question, err = read(v, names)
	if err != nil {
		return q, err
	}
	q.Options, err = named.Options(v)
	return q, err
}

// Delivery says what is to become of a result: it is counted, or stored, or else written.
type Delivery struct {
	Count bool
	// Into is nil unless the result is stored.
	Into *cartouche.Target
	// Output lacks what only a command has: a path, and the options for one.
	Output cartouche.Output
}

// ReadDelivery refuses options that contradict one another. That Output suits its format is for Output.Lookup to say.
func ReadDelivery(v named.Values) (d Delivery, err error) {
	d.Count = v.Bool("count")
	if d.Output, err = readOutput(v); err != nil {
		return d, err
	}
	if d.Output.Mode, err = Mode(v); err != nil {
		return d, err
	}
	if v.IsSet("into") {
		d.Into = &cartouche.Target{Layer: v.String("into"), Mode: d.Output.Mode}
	}
	switch {
	case d.Into != nil && d.Into.Layer == "":
		return d, option.Errorf("--into needs a layer's name")
	case d.Into == nil && d.Output.Mode == cartouche.Append:
		return d, ErrNoTarget
	}
	for _, name := range []string{"output-layer", "output-encoding", "precision", "dms", "color", "size", "title", "tiles"} {
		if err := named.Exclusive(v, name, "into", "count"); err != nil {
			return d, err
		}
	}
	return d, nil
}

// ErrNoTarget refuses a mode that has nothing to apply to.
var ErrNoTarget = option.Errorf("--append and --replace go with --into")

// Mode reads the options append and replace.
func Mode(v named.Values) (cartouche.Mode, error) {
	mode := cartouche.Create
	if v.Bool("append") {
		mode = cartouche.Append
	}
	if v.Bool("replace") {
		mode = cartouche.Replace
	}
	return mode, named.Exclusive(v, "append", "replace")
}

func readOutput(v named.Values) (cartouche.Output, error) {
	o := cartouche.Output{Format: v.String("format"), Layer: v.String("output-layer"), Encoding: v.String("output-encoding"), DMS: v.Bool("dms")}
	o.Map = cartouche.Map{Color: v.String("color"), Tiles: v.Bool("tiles")}
	if v.IsSet("title") {
		o.Map.Title = new(v.String("title"))
	}
	if v.IsSet("precision") {
		places, err := strconv.Atoi(v.String("precision"))
		if err != nil {
			return o, option.Errorf("--precision is a number of decimal places, not %.40q", v.String("precision"))
		}
		o.Precision = &places
	}
	if v.IsSet("size") {
		width, height, _ := strings.Cut(strings.ToLower(v.String("size")), "x")
		o.Map.Width, _ = strconv.Atoi(width)
		o.Map.Height, _ = strconv.Atoi(height)
		if min(o.Map.Width, o.Map.Height) <= 0 {
			return o, option.Errorf("--size %.40s: write the width and height in pixels, as in 1600x900", v.String("size"))
		}
	}
	return o, nil
}

// Params reads the values of the option param, each NAME=VALUE. A value is text, which takes the type of what it meets.
func Params(pairs []string) (cartouche.Params, error) {
	params := cartouche.Params{}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		name = strings.TrimLeft(name, "$:")
		if !found || name == "" {
			return nil, option.Errorf("--param %.40s: write NAME=VALUE", pair)
		}
		if _, given := params[name]; given {
			return nil, option.Errorf("--param %.40s is given twice", name)
		}
		params[name] = value
	}
	return params, nil
}
