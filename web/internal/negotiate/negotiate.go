// Package negotiate settles the method and the encoding of an exchange.
package negotiate

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"cartouche/web/internal/httpx"
)

// Method returns the error to answer with unless the request's method is GET,
// HEAD or one of the others.
func Method(w http.ResponseWriter, r *http.Request, others ...string) error {
	allowed := append([]string{http.MethodGet, http.MethodHead}, others...)
	if slices.Contains(allowed, r.Method) {
		return nil
	}
	list := strings.Join(allowed, ", ")
	w.Header().Set("Allow", list)
	return httpx.Errorf(http.StatusMethodNotAllowed, "this path takes %s", list)
}

// Gzip reports whether the client takes a gzipped body.
func Gzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if name, weight, _ := strings.Cut(coding, ";"); strings.EqualFold(strings.TrimSpace(name), "gzip") {
			q, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64)
			return err != nil || q > 0
		}
	}
	return false
}
