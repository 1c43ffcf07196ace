package query

import (
	"fmt"
	"math"

	"cartouche/crs"
	"cartouche/filter/ground"
	"cartouche/index"
	"cartouche/sdo"
)

// reach is a distance on the ground under some coordinates.
type reach struct {
	space    *ground.Space
	distance float64
}

// reachIn reads a flag's distance for a system. No text means no limit.
func reachIn(system *crs.CRS, flag, text string) (*reach, error) {
	space, err := ground.NewSpace(system)
	if err != nil {
		return nil, fmt.Errorf("%w; if the layer is in another system than it says, mend that with `cartouche alter --set-crs` or --source-crs", err)
	}
	r := &reach{space, math.Inf(1)}
	if text != "" {
		if r.distance, err = space.ParseDistance(text); err != nil && system == nil {
			return nil, fmt.Errorf("%s: %w (`cartouche alter --set-crs`, or --source-crs for a file)", flag, err)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
	}
	return r, nil
}

// withinIn returns the reach of --within, or nil if there is no text.
func withinIn(system *crs.CRS, text string) (*reach, error) {
	if text == "" {
		return nil, nil
	}
	return reachIn(system, "--within", text)
}

// checkDistance reports whether a flag's distance can be measured in a layer.
func checkDistance(l sdo.Source, flag, text string) error {
	system, err := crs.Of(l)
	if err == nil {
		_, err = reachIn(system, flag, text)
	}
	return err
}

// searchBoxes returns boxes that hold all that can match something in the given
// ones: what is within r, unless that is nil, and the same ground in another
// turn of longitude.
func searchBoxes(boxes []sdo.Box, system *crs.CRS, r *reach) []sdo.Box {
	wide := []sdo.Box{}
	switch {
	case r != nil:
		measurer := r.space.Measurer()
		for _, b := range boxes {
			wide = measurer.Surround(wide, b, r.distance)
		}
	case inDegrees(system):
		const rounding = 1e-9
		for _, b := range boxes {
			if wide = append(wide, b); b.MinX <= 0 {
				wide = append(wide, sdo.Box{MinX: b.MinX + 360 - rounding, MinY: b.MinY, MaxX: b.MaxX + 360 + rounding, MaxY: b.MaxY})
			}
			if b.MaxX >= 180 {
				wide = append(wide, sdo.Box{MinX: b.MinX - 360 - rounding, MinY: b.MinY, MaxX: b.MaxX - 360 + rounding, MaxY: b.MaxY})
			}
		}
	default:
		wide = append(wide, boxes...)
	}
	return wide
}

// ruler is one goroutine's part of a reach.
type ruler struct {
	*ground.Measurer
	distance float64
	extent   sdo.Box // of the targets
	boxes    []sdo.Box
	own      ground.Shape
}

func (r *reach) newRuler(targets *index.View) *ruler {
	return &ruler{Measurer: r.space.Measurer(), distance: r.distance, extent: targets.Extent().Box()}
}

// around returns a rectangle that holds all of the targets within reach of a box.
func (r *ruler) around(box sdo.Box) index.Rect {
	all := sdo.EmptyBox()
	r.boxes = r.Expand(r.boxes[:0], box, r.distance, r.extent)
	for _, near := range r.boxes {
		all = all.Union(near)
	}
	return index.RectOf(all)
}
