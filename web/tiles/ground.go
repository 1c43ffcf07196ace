package tiles

import (
	"net/http"

	"cartouche/crs"
	"cartouche/index"
	"cartouche/layer/live"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

// ground relates a layer's coordinates to longitude and latitude on WGS 84.
type ground struct {
	toLonLat, fromLonLat *crs.Transform
	geographic           bool
	// extent is around the layer's features, in longitude and latitude.
	extent sdo.Box
}

func groundOf(l *live.Layer, view *index.View) (g ground, err error) {
	switch {
	case !l.HasGeometry():
		return g, httpx.Errorf(http.StatusNotFound, "layer %s has no geometry, so it has no tiles", l.Name)
	case l.Schema.CRS == "":
		return g, httpx.Errorf(http.StatusNotFound, "layer %s has no coordinate system, so it has no place on a map: give it one with cartouche alter --set-crs", l.Name)
	}
	lonLat, _ := crs.Parse("EPSG:4326")
	own, err := crs.Parse(l.Schema.CRS)
	if err == nil {
		g.toLonLat, err = crs.NewTransform(own, lonLat)
	}
	if err == nil {
		g.fromLonLat, err = crs.NewTransform(lonLat, own)
	}
	if err != nil {
		return g, httpx.Errorf(http.StatusNotFound, "layer %s has no tiles: %w", l.Name, err)
	}
	g.geographic, g.extent = own.Geographic(), g.toLonLat.Box(view.Extent().Box())
	return g, nil
}

// appendWindows appends rectangles in the layer's coordinates that meet every
// feature in a box of longitude and latitude, in whichever turn of the Earth.
func (g *ground) appendWindows(windows []index.Rect, b sdo.Box) []index.Rect {
	turns := [...]float64{0, -360, 360}
	for _, turn := range turns {
		// Only the part with features is converted: far from home, a projection is wild.
		part := sdo.Box{MinX: max(b.MinX+turn, g.extent.MinX), MinY: max(b.MinY, g.extent.MinY),
			MaxX: min(b.MaxX+turn, g.extent.MaxX), MaxY: min(b.MaxY, g.extent.MaxY)}
		if part.MinX > part.MaxX || part.MinY > part.MaxY {
			continue
		}
		own := g.fromLonLat.Box(part)
		if !g.geographic || g.fromLonLat.Identity() {
			windows = append(windows, index.RectOf(own))
			continue
		}
		for _, turn := range turns { // a change of datum wraps longitudes
			windows = append(windows, index.RectOf(sdo.Box{MinX: own.MinX + turn, MinY: own.MinY, MaxX: own.MaxX + turn, MaxY: own.MaxY}))
		}
	}
	return windows
}
