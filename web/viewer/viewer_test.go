package viewer_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/loader"
	"cartouche/web"
	"cartouche/web/viewer"

	"github.com/chromedp/chromedp"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestFiles(t *testing.T) {
	for _, c := range []struct {
		path, encoding string
		status         int
		has            string
	}{
		{"/map?layer=a", "", 302, "Location: map/?layer=a"},
		{"/map/", "", 200, "default-src 'none'; script-src 'self';"},
		{"/map/main.js", "gzip", 200, "text/javascript"},
		{"/map/maplibre/maplibre-gl.mjs", "", 200, "MapLibre GL JS"},
		{"/map/maplibre/maplibre-gl.mjs", "gzip", 200, "Content-Encoding: gzip"},
		{"/map/maplibre/LICENSE.txt", "", 200, "Redistribution"},
		{"/map/land.geojsonl", "", 200, "MultiPolygon"},
		{"/map/viewer.go", "", 404, ""},
		{"/map/maplibre/", "", 404, ""},
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequest("GET", c.path, nil)
		r.Header.Set("Accept-Encoding", c.encoding)
		viewer.New().ServeHTTP(w, r)
		_ = w.Header().Write(w.Body)
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.has) {
			t.Errorf("%s: %d, without %q", c.path, w.Code, c.has)
		}
	}
}

func newStore(t *testing.T, files ...string) *storetest.Store {
	s := storetest.Open(t, filepath.Join(t.TempDir(), "store.db"))
	if _, err := loader.Load(context.Background(), s.Store, files, loader.Options{}); err != nil {
		t.Fatal(err)
	}
	return s
}

// serve returns the address of the map, in a service that is mounted below a path.
func serve(s *storetest.Store) string {
	service := testenv.Must(web.New(context.Background(), s.Store, web.Options{Log: slog.New(slog.DiscardHandler)}))
	server := httptest.NewServer(http.StripPrefix("/gis", service))
	s.T.Cleanup(func() { server.Close(); service.Close() })
	return server.URL + "/gis/map/"
}

func TestTown(t *testing.T) {
	fixture := func(name string) string { return filepath.Join(testenv.Root(), "fixtures", name) }
	s := newStore(t, fixture("districts.geojson"), fixture("railways.geojson"), fixture("roads.geojson"), fixture("shops.csv"))
	page, b := serve(s), newBrowser(t, "en-GB")
	b.do(chromedp.EmulateViewport(1200, 760), chromedp.Navigate(page))
	b.awaitMap()

	b.clickAt(-1.4811, 54.20909)
	b.awaitText(".feature", "Market Grocer")
	b.do(chromedp.Click("#layers li:last-child input"))
	b.awaitMap()
	b.clickAt(-1.4778, 54.20666)
	b.await("/^(districts|r)/.test($('.feature').innerText)", "true")
	b.do(chromedp.Click("#layers li:last-child input"))

	b.set("#layer", "roads")
	b.do(chromedp.Click("[value=box]"))
	x0, y0 := b.pixel(-1.4905, 54.2062)
	x1, y1 := b.pixel(-1.4745, 54.2125)
	b.do(chromedp.DragAndDropXY(x0, y0, x1, y1, 3))
	b.awaitText("#rows", "High Street")
	b.awaitText("#command", "cartouche window roads --bbox -1.490")
	b.awaitMap()
	b.do(chromedp.Click("tbody tr"))
	b.awaitText(".feature", "High Street")
	b.awaitMap()
	b.shoot("viewer")
	b.set("#relation", "mask=INSIDE")
	b.await("$('#result').ariaBusy + $('#rows').innerText.includes('High Street') + $('#command').innerText.endsWith('--mask INSIDE')", "falsefalsetrue")
	b.set("#where", "lanez > 1")
	b.awaitText("#summary.failed", "lanez")

	b.do(chromedp.EmulateViewport(390, 800, chromedp.EmulateMobile, chromedp.EmulateTouch), chromedp.Navigate(page+"?layer=shops&layer=roads"))
	b.awaitMap()
	b.do(chromedp.Tap("[value=polygon]"))
	b.await("scrollY + ' ' + $('#hint').hidden", "0 false")
	for _, corner := range [][2]float64{{-1.4825, 54.2080}, {-1.4797, 54.2080}, {-1.4811, 54.2102}} {
		b.do(chromedp.TapXY(b.pixel(corner[0], corner[1])))
	}
	b.do(chromedp.Tap("#finish"))
	b.awaitText("#rows", "Market Grocer")
	b.awaitText("#command", "cartouche window shops --wkt 'POLYGON ((-1.482")
	b.await("document.documentElement.scrollWidth", "390")
	b.awaitMap()
	b.shoot("phone")
}

func TestTokenLocaleAndAwkwardText(t *testing.T) {
	const markup = `<img src=x onerror='document.title=1'><b>bold`
	file := filepath.Join(t.TempDir(), "it's <i> $x.geojsonl")
	if err := os.WriteFile(file, []byte(`{"type":"Feature","geometry":{"type":"Point","coordinates":[-179,10]},"properties":`+
		`{"<u>name":"`+markup+`","amount":1234567.25,"day":"1997-06-24","big":9007199254740993}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	s := newStore(t, file)
	name := testenv.Must(s.Names(context.Background()))[0]
	s.Load("plan", "", storetest.Parse("POINT (1 1)")...)
	s.Load("private", "EPSG:4326", storetest.Parse("POINT (1 1)")...)
	secret := testenv.Must(auth.Issue(context.Background(), s.Store, auth.Token{Name: "guest", Rights: auth.Rights{Read: []string{name, "plan"}}}))
	page, b := serve(s), newBrowser(t, "de-DE")
	b.do(chromedp.EmulateViewport(1000, 640), chromedp.Navigate(page+"#view=4/10/179"), chromedp.SendKeys("#token", "wrong\r"))
	b.awaitText("#sign-in", "refused")
	b.shoot("token")
	b.do(chromedp.SendKeys("#token", secret+"\r"))
	b.awaitText("#layers", "no coordinate system")
	b.await("$('#layers').children.length", "2")
	b.awaitMap()

	b.clickAt(181, 10)
	b.awaitText(".feature", markup)
	const where = `"<u>name" <> 'it''s $HOME'`
	b.set("#where", where)
	b.do(chromedp.Click("[value=view]"))
	b.awaitText("#rows", "1\t"+markup+"\t1.234.567,25\t24.06.1997\t9.007.199.254.740.993")
	b.await("document.title + $(':is(#rows, #layers, .feature) :is(img, b, i, u)')", "Cartouchenull")
	b.awaitMap()
	b.shoot("locale")

	b.eval("navigator.clipboard.writeText = async (text) => { window.copied = text }")
	b.do(chromedp.Click("#copy"))
	out, err := exec.Command(testenv.Tool(t, "sh"), "-c", `cartouche() { printf '%s\n' "$@"; }; `+b.eval("window.copied")).Output()
	if words := strings.Split(string(out), "\n"); err != nil || len(words) != 7 || words[1] != name || words[5] != where ||
		!strings.HasPrefix(words[3], "16") || !strings.Contains(words[3], ",-16") {
		t.Errorf("the shell reads %q: %v", words, err)
	}

	b.eval("HTMLAnchorElement.prototype.click = function () { window.saved = this.download }")
	b.eval("URL.createObjectURL = (blob) => (window.blob = blob, '')")
	for format, start := range map[string]string{"csv": "sdo_gid", "geojson": "FeatureCollection", "gpkg": "SQLite", "xlsx": "PK", "parquet": "PAR1", "fgb": "fgb", "kml": "<kml"} {
		b.set("#format", format)
		b.do(chromedp.Click("#download"))
		b.await("window.saved", name+"."+format)
		b.await("window.blob.slice(0, 99).text()", start)
	}

	b.eval("sessionStorage.clear()")
	b.do(chromedp.Navigate(page + "?layer=plan#access_token=" + secret))
	b.awaitText("#layers", "no coordinate system")
	b.await("location.href.includes('token')", "false")
}
