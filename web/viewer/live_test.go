package viewer_test

import (
	"fmt"
	"testing"

	"cartouche/edit"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/layer/auth"

	"github.com/chromedp/chromedp"
)

// awaitFeature waits until the map shows a feature at a place, or none, as the pointer finds it.
func (b *browser) awaitFeature(lon, lat float64, shown bool) {
	b.t.Helper()
	x, y := b.pixel(lon, lat)
	b.await(fmt.Sprintf(`($("canvas").dispatchEvent(new MouseEvent("mousemove", {bubbles: true, clientX: %v, clientY: %v})), $("#map").classList.contains("pointing"))`, x, y), fmt.Sprint(shown))
}

func TestChangesShowWithNoReload(t *testing.T) {
	s := storetest.Open(t, t.TempDir()+"/store.db")
	s.Load("boats", "EPSG:4326", storetest.Parse("POINT (4 52)", "POINT (5 53)")...)
	secret := testenv.Must(auth.Issue(t.Context(), s.Store, auth.Token{Name: "guest", Rights: auth.Rights{Read: []string{"boats"}}}))
	page, b := serve(s), newBrowser(t, "en-GB")
	b.do(chromedp.EmulateViewport(900, 600), chromedp.Navigate(page+"?access_token="+secret))
	b.awaitMap()
	b.awaitFeature(4, 52, true)
	b.awaitFeature(4.5, 52.5, false)

	s.Check(s.Write(func(tx *layer.Tx) error {
		_, err := edit.Add(t.Context(), tx, "boats", edit.Edit{Geometry: &storetest.Parse("POINT (4.5 52.5)")[0]})
		return err
	}))
	b.awaitFeature(4.5, 52.5, true)
	s.SQL("update boats_sdogeom set sdo_x1 = 4.8, sdo_y1 = 52.2 where sdo_gid = 1")
	b.awaitFeature(4, 52, false)
	b.awaitFeature(4.8, 52.2, true)
	s.Check(s.Write(func(tx *layer.Tx) error { return tx.Delete(t.Context(), "boats", []int64{1, 2, 3}) }))
	b.awaitFeature(4.8, 52.2, false)
	b.awaitFeature(4.5, 52.5, false)
}
