package viewer_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the page")

// browser is a tab of headless Chromium. Its methods fail the test on an error.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu     sync.Mutex
	errors []string
}

func newBrowser(t *testing.T, language string) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, "chromium")),
		chromedp.Flag("use-angle", "swiftshader"), chromedp.Flag("enable-unsafe-swiftshader", true), // WebGL with no graphics card
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("accept-lang", language))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stop(); cancel() })
	b := &browser{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			// The service's refusals are part of the tests. A breach of the policy is not.
			if err == nil && (m.IsException() || m.Type == "error") && !strings.Contains(m.Text, "status of 40") {
				b.mu.Lock()
				b.errors = append(b.errors, m.Text)
				b.mu.Unlock()
			}
		}
	}()
	t.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(b.errors) > 0 {
			t.Errorf("the console has %q", b.errors)
		}
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// eval returns the value of an expression, in which $ finds an element.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](
		"(async ($) => String(await ("+expression+")))((s) => document.querySelector(s))", chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatal(expression, err)
	}
	return value
}

// await waits until an expression's value has some text in it.
func (b *browser) await(expression, want string) {
	b.t.Helper()
	for start := time.Now(); ; time.Sleep(30 * time.Millisecond) {
		got := b.eval(expression)
		if strings.Contains(got, want) {
			return
		} else if time.Since(start) > 30*time.Second {
			b.shoot("failure")
			b.t.Fatalf("%s is %q, without %q; the notice is %q", expression, got, want, b.eval("$('#notice').textContent"))
		}
	}
}

func (b *browser) awaitText(selector, want string) {
	b.t.Helper()
	b.await(fmt.Sprintf("$(%q)?.innerText", selector), want)
}

func (b *browser) awaitMap() {
	b.t.Helper()
	b.eval("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
	b.await("$('#map').ariaBusy", "false")
}

// set changes a control as its user would.
func (b *browser) set(selector, value string) {
	b.eval(fmt.Sprintf("($(%q).value = %q, $(%[1]q).dispatchEvent(new Event('change', {bubbles: true})))", selector, value))
}

// pixel returns where a longitude and latitude is in the window, by the view in the page's address.
func (b *browser) pixel(lon, lat float64) (x, y float64) {
	b.t.Helper()
	_, err := fmt.Sscan(b.eval(fmt.Sprintf(`(() => {
		const [zoom, lat, lon] = location.hash.replace("#view=", "").split("/").map(Number), box = $("#map").getBoundingClientRect();
		const size = 512 * 2 ** zoom, up = (lat) => Math.atanh(Math.sin(lat * Math.PI / 180)) / (2 * Math.PI);
		return (box.x + box.width / 2 + (%v - lon) / 360 * size) + " " + (box.y + box.height / 2 - (up(%v) - up(lat)) * size);
	})()`, lon, lat)), &x, &y)
	if err != nil {
		b.t.Fatal(err)
	}
	return x, y
}

func (b *browser) clickAt(lon, lat float64) { b.do(chromedp.MouseClickXY(b.pixel(lon, lat))) }

func (b *browser) shoot(name string) {
	if *screenshots != "" {
		picture := testenv.Must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
		if err := os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644); err != nil {
			b.t.Fatal(err)
		}
	}
}
