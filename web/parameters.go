package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"cartouche/format/geojson"
	"cartouche/internal/suggest"
	"cartouche/web/internal/httpx"
)

// parameters are a request's named.Values. They remember which were asked for,
// so that a misspelt one is an error and not a different answer.
type parameters struct {
	values url.Values
	known  []string
	err    error
}

// parametersOf reads the URL's query and, in a POST, the body: a form, a JSON
// object of parameters, or the value of the main one: a window as GeoJSON or WKT, or SQL. It leaves them in r.Form.
func parametersOf(r *http.Request, main string) (*parameters, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	if r.Method == http.MethodPost {
		if err := addBody(values, r, main); err != nil {
			return nil, err
		}
	}
	r.Form = values
	return &parameters{values: values}, nil
}

func addBody(values url.Values, r *http.Request, main string) error {
	body, err := io.ReadAll(r.Body)
	if err != nil || len(body) == 0 {
		return err
	}
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType {
	case "application/x-www-form-urlencoded":
		form, err := url.ParseQuery(string(body))
		for name, more := range form {
			values[name] = append(values[name], more...)
		}
		return err
	case "application/json":
		var members map[string]json.RawMessage
		err := json.Unmarshal(body, &members)
		for name, value := range members {
			text := string(value) // a number or a boolean
			_ = json.Unmarshal(value, &text)
			if string(value) != "null" {
				values.Add(name, text)
			}
		}
		return err
	case "application/geo+json":
		window, err := geojson.ParseGeometry(body)
		values.Add("wkt", window.String())
		return err
	case "text/plain", "application/sql":
		values.Add(main, string(body))
		return nil
	}
	return httpx.Errorf(http.StatusUnsupportedMediaType, "post a form or a JSON object of parameters, "+
		"a window as application/geo+json or as WKT in text/plain, or SQL as application/sql")
}

func (p *parameters) IsSet(name string) bool {
	p.known = append(p.known, name)
	return p.values.Has(name)
}

func (p *parameters) String(name string) string {
	if p.IsSet(name) && len(p.values[name]) > 1 {
		p.err = cmp.Or(p.err, fmt.Errorf("%s is given twice", name))
	}
	return p.values.Get(name)
}

// List returns the values of a parameter that may be given many times.
func (p *parameters) List(name string) []string {
	p.known = append(p.known, name)
	return p.values[name]
}

// Bool is true for a bare name too.
func (p *parameters) Bool(name string) bool {
	if !p.IsSet(name) {
		return false
	}
	value, err := strconv.ParseBool(cmp.Or(p.String(name), "true"))
	if err != nil {
		p.err = cmp.Or(p.err, fmt.Errorf("%s is true or false, not %.40q", name, p.String(name)))
	}
	return value
}

// check returns the first fault, once all parameters have been asked for.
func (p *parameters) check() error {
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		if slices.Contains(p.known, name) || httpx.IsGeneral(name) {
			continue
		}
		if near := suggest.Nearest(name, p.known); near != "" {
			return fmt.Errorf("there is no parameter %.80q; did you mean %q?", name, near)
		}
		return fmt.Errorf("there is no parameter %.80q", name)
	}
	return p.err
}
