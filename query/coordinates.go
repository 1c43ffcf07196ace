package query

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"cartouche/crs"
	"cartouche/filter/window"
	"cartouche/internal/decimal"
	"cartouche/internal/option"
	"cartouche/query/plan"
	"cartouche/sdo"
)

// givenSystem returns the system of the coordinates in a query of a layer.
func (o Options) givenSystem(layer sdo.Source) (*crs.CRS, error) {
	own, err := crs.Of(layer)
	switch {
	case err != nil || o.CRS == nil:
		return own, err
	case own == nil:
		return nil, plan.NoCRS(layer.Info().Name)
	}
	if _, err := crs.NewTransform(o.CRS, own); err != nil {
		return nil, plan.DoubtCRS(option.Errorf("%w; leave out --crs", err), layer.Info().Name)
	}
	return o.CRS, nil
}

// refuseDegrees refuses coordinates that are taken to be in a layer's own system, and are plainly not.
func (o Options) refuseDegrees(of option.Name, box sdo.Box, layer *plan.Scan) error {
	if o.CRS != nil {
		return nil
	}
	ctx := cmp.Or(o.Context, context.Background())
	return window.RefuseDegrees(of, box, layer.Table.Name, plan.WindowLayer(ctx, layer))
}

// ParsePoint reads "X,Y".
func ParsePoint(text string) (sdo.Point, error) {
	v, err := parseNumbers("point", text, 2, "two numbers, X,Y")
	if err != nil {
		return sdo.Point{}, err
	}
	return sdo.Point{X: v[0], Y: v[1]}, nil
}

// ParseBox reads "W,S,E,N".
func ParseBox(text string) (*sdo.Box, error) {
	v, err := parseNumbers("box", text, 4, "four numbers, W,S,E,N")
	if err != nil {
		return nil, err
	}
	return &sdo.Box{MinX: v[0], MinY: v[1], MaxX: v[2], MaxY: v[3]}, nil
}

func parseNumbers(what, text string, n int, form string) (v []float64, err error) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		n, ok := decimal.Parse([]byte(word))
		if !ok || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, fmt.Errorf("the %s %.80q has %.20q, which is not a number", what, text, word)
		}
		v = append(v, n)
	}
	if len(v) != n {
		return nil, fmt.Errorf("the %s %.80q needs %s, with a point as their decimal mark", what, text, form)
	}
	return v, nil
}
