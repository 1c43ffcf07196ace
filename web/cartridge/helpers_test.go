package cartridge

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/web/internal/httpx"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// ask sends a request such as "GET /path", or "POST /path a=1" with a form.
func ask(h http.Handler, request string, header ...string) *httptest.ResponseRecorder {
	words := append(strings.Fields(request), "")
	w, r := httptest.NewRecorder(), httptest.NewRequest(words[0], words[1], strings.NewReader(words[2]))
	if words[2] != "" {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	h.ServeHTTP(w, r)
	return w
}

// granted gives requests a token's rights.
func granted(h http.Handler, rights auth.Rights) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := httpx.From(r)
		x.Token, x.Rights = "tester", rights
		h.ServeHTTP(w, httpx.With(r, x))
	})
}

// exchange is a request, and the status and a part of the type or body to expect.
type exchange struct {
	request string
	status  int
	has     string
}

func expect(t *testing.T, h http.Handler, exchanges ...exchange) {
	t.Helper()
	for _, x := range exchanges {
		w := ask(h, x.request)
		if got := w.Header().Get("Content-Type") + " " + w.Header().Get("Location") + w.Body.String(); w.Code != x.status || !strings.Contains(got, x.has) {
			t.Errorf("%s: got %d %s, want %d %s", x.request, w.Code, got, x.status, x.has)
		}
	}
}
