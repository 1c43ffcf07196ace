package tiles

import (
	"net/http"

	"cartouche/crs"
	"cartouche/filter/window"
	"cartouche/index"
	"cartouche/layer/live"
	"cartouche/web/internal/httpx"
)

// placement relates a layer's coordinates to longitude and latitude on WGS 84.
type placement struct {
	toLonLat *crs.Transform
	lookup   *window.Lookup
}

func placementOf(l *live.Layer, view *index.View) (p placement, err error) {
	switch {
	case !l.HasGeometry():
		return p, httpx.Errorf(http.StatusNotFound, "layer %s has no geometry, so it has no tiles", l.Name)
	case l.Schema.CRS == "":
		return p, httpx.Errorf(http.StatusNotFound, "layer %s has no coordinate system, so it has no place on a map: "+
			"give it one with cartouche alter --set-crs", l.Name)
	}
	lonLat, _ := crs.Parse("EPSG:4326")
	own, err := crs.Parse(l.Schema.CRS)
	if err == nil {
		p.toLonLat, err = crs.NewTransform(own, lonLat)
	}
	if err == nil {
		p.lookup, err = window.NewLookup(lonLat, own, view.Extent().Box())
	}
	if err != nil {
		return p, httpx.Errorf(http.StatusNotFound, "layer %s has no tiles: %w", l.Name, err)
	}
	return p, nil
}
