//go:build unix

package cartridge

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/web/internal/httpx"
)

// site makes files below a new folder, which it returns. Content that starts
// with "->" makes a link, and with "#!" a program.
func site(t *testing.T, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), "site")
	for name, content := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o600)
		if strings.HasPrefix(content, "#!") {
			content, mode = "#!/bin/sh\n"+content[2:], 0o700
		}
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(content, "->"); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), mode)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestStatic(t *testing.T) {
	dir := site(t, map[string]string{"index.html": "home", "a/index.html": "a", "b/map.css": "b", "b/bare": "<html>", "same": "->b/map.css",
		".env": "private", ".git/config": "private", "../beside": "private", "out": "->../beside", "up": "->..", "shy": "->.env"})
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	h := testenv.Must(Static(dir))
	expect(t, h, exchange{"GET /static/", 200, "text/html; charset=utf-8 home"}, exchange{"GET /static/a/", 200, " a"},
		exchange{"GET /static/a?x=1", 302, "./a/?x=1"}, exchange{"GET /static/b/map.css", 200, "text/css"}, exchange{"GET /static/same", 200, " b"},
		exchange{"GET /static/b/bare", 200, "octet-stream"}, exchange{"PUT /static/index.html", 405, ""})
	for _, name := range strings.Fields("b b/ none .env %2eenv .git/config ../beside b/../../beside %2e%2e%2fbeside out up/beside up/ shy pipe /index.html a%00") {
		expect(t, h, exchange{"GET /static/" + name, 404, "nothing at this path"})
	}
	if _, err := Static(filepath.Join(dir, "index.html")); err == nil {
		t.Error("a file passed for a folder")
	}
}

func TestCGI(t *testing.T) {
	t.Setenv("PGPASSWORD", "private")
	const text = `#!printf 'Content-Type: text/plain\r\n\r\n'; `
	h := testenv.Must(CGI(site(t, map[string]string{"env": text + "env", "echo": text + "cat", "long": text + "seq 30000",
		"moved": `#!printf 'Location: elsewhere\n\n'`, "teapot": `#!printf 'Status: 418 Teapot\nContent-Type: text/plain\n\ntea'`,
		"mute": "#!echo private >&2; exit 1", "notes.txt": "private", ".hidden": text, "../beside": text, "out": "->../beside", "sub/deep": text}), 0))
	got := ask(h, "GET /cgi-bin/env/a/b?x=1&access%5Ftoken=private&y=%20", "Authorization", "Bearer private", "Cookie", "a=private",
		"Referer", "http://example.com/?access_token=private", "X-Api-Key", "private", "Accept-Language", "de").Body.String()
	for _, want := range strings.Fields("QUERY_STRING=x=1&y=%20 PATH_INFO=/a/b SCRIPT_NAME=/cgi-bin/env REQUEST_METHOD=GET HTTP_ACCEPT_LANGUAGE=de") {
		if !strings.Contains(got, want+"\n") || strings.Contains(got, "private") {
			t.Fatalf("want %s and nothing private in\n%s", want, got)
		}
	}
	expect(t, h, exchange{"GET /cgi-bin/moved", 302, "elsewhere"}, exchange{"GET /cgi-bin/teapot", 418, "tea"}, exchange{"GET /cgi-bin/long", 200, "29999\n30000\n"},
		exchange{"GET /cgi-bin/mute", 500, "its log has the reason"}, exchange{"POST /cgi-bin/echo a=1", 401, ""})
	for _, name := range []string{"", "notes.txt", ".hidden", "out", "../beside", "sub/deep", "none"} {
		expect(t, h, exchange{"GET /cgi-bin/" + name, 404, ""})
	}
	writer := granted(h, auth.Rights{Write: []string{"cgi-bin/echo"}})
	expect(t, writer, exchange{"POST /cgi-bin/echo a=1", 200, "a=1"}, exchange{"GET /cgi-bin/env", 403, ""})
}

func TestCGIThatFails(t *testing.T) {
	const begin = `#!printf 'Content-Type: text/plain\n\nhalf'; `
	dir := site(t, map[string]string{"slow": "#!sleep 100 > held & wait", "stalls": begin + "sleep 100", "dies": begin + "exit 3"})
	h := testenv.Must(CGI(dir, 500*time.Millisecond))

	// The pipe ends only when the program's child, which holds it, has gone.
	held := filepath.Join(dir, "held")
	if err := syscall.Mkfifo(held, 0o600); err != nil {
		t.Fatal(err)
	}
	gone := make(chan struct{})
	go func() { _, _ = os.ReadFile(held); close(gone) }()
	expect(t, h, exchange{"GET /cgi-bin/slow", 504, "time limit"})
	select {
	case <-gone:
	case <-time.After(20 * time.Second):
		t.Error("the program's child lives on")
	}

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := httpx.From(r)
		h.ServeHTTP(watched{w, x}, httpx.With(r, x))
	}))
	defer server.Close()
	for _, name := range []string{"stalls", "dies"} {
		answer, err := http.Get(server.URL + CGIPath + name)
		if err == nil {
			_, err = io.ReadAll(answer.Body)
			answer.Body.Close()
		}
		if err == nil {
			t.Errorf("%s: the answer looks whole", name)
		}
	}
}

// watched notes the status, as the service does.
type watched struct {
	http.ResponseWriter
	exchange *httpx.Exchange
}

func (w watched) WriteHeader(status int) {
	w.exchange.Status = status
	w.ResponseWriter.WriteHeader(status)
}
