package queues

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"cartouche/queue"
	"cartouche/web/internal/httpx"
)

// parameters leads from the names that a path takes to where their values go.
type parameters map[string]any

// read fills in the parameters from the URL. Any other is an error.
func read(r *http.Request, known parameters) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return httpx.Errorf(http.StatusBadRequest, "the URL's query is malformed: write %% as %%25 and ; as %%3B")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		values := query[name]
		switch to := known[name].(type) {
		case nil:
			if !httpx.IsGeneral(name) {
				return httpx.Errorf(http.StatusBadRequest, "there is no parameter %.60q; this path takes %s",
					name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
			}
		case *[]string:
			*to = values
		default:
			if len(values) > 1 {
				return httpx.Errorf(http.StatusBadRequest, "%s is given twice", name)
			} else if err := parse(values[0], to); err != nil {
				return httpx.Errorf(http.StatusBadRequest, "%s is %w, unlike %.60q", name, err, values[0])
			}
		}
	}
	return nil
}

func parse(text string, to any) (err error) {
	var want string
	switch to := to.(type) {
	case *string:
		*to = text
	case *bool:
		want, *to = "true or false", true
		if text != "" {
			*to, err = strconv.ParseBool(text)
		}
	case *int:
		want = "a whole number"
		*to, err = strconv.Atoi(text)
	case *queue.ID:
		want = "32 hexadecimal digits"
		*to, err = queue.ParseID(text)
	case *time.Duration:
		want = "seconds, or a time such as 500ms or 2h"
		if _, bare := strconv.ParseFloat(text, 64); bare == nil {
			text += "s"
		}
		*to, err = time.ParseDuration(text)
		if *to < 0 {
			err = strconv.ErrRange
		}
	}
	if err != nil {
		return errors.New(want)
	}
	return nil
}
