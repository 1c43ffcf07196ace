package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"cartouche"
	"cartouche/internal/request"
	"cartouche/web/internal/httpx"
)

// maxSQL is the longest text in bytes. Its tree takes a hundred times as much, outside the query's budget.
const maxSQL = 1 << 20

// sql answers a query on the layers that the request may read.
func (s *Service) sql(w http.ResponseWriter, r *http.Request) error {
	q, err := readSQL(r)
	if err != nil {
		return httpx.BadRequest(err)
	}
	done, err := httpx.Heavy(r)
	if err != nil {
		return err
	}
	defer done()
	return s.answer(w, r, &q)
}

func readSQL(r *http.Request) (q queryRequest, err error) {
	p, err := parametersOf(r, "q")
	if err != nil {
		return q, err
	}
	asked := cartouche.SQL{Text: strings.TrimPrefix(p.String("q"), "\ufeff"), CRS: p.String("crs")}
	if asked.Params, err = readParams(p.List("param")); err != nil {
		return q, err
	}
	q, err = readDelivery(r, p)
	switch {
	case err != nil:
		return q, err
	case asked.Text == "":
		return q, errors.New("give the query as the parameter q, or post it as application/sql")
	case len(asked.Text) > maxSQL:
		return q, httpx.Errorf(http.StatusRequestEntityTooLarge, "the SQL is over the limit of %d bytes", maxSQL)
	case q.Into != nil:
		return q, errors.New("SQL is read-only here, and takes no into")
	}
	asked.Explain = q.explanation()
	q.query, q.name = asked, "result"
	return q, nil
}

// readParams reads values that are each NAME=VALUE, or else one JSON object of them.
func readParams(values []string) (cartouche.Params, error) {
	if len(values) != 1 || !strings.HasPrefix(values[0], "{") {
		return request.Params(values)
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal([]byte(values[0]), &members); err != nil {
		return nil, fmt.Errorf("param: %w", err)
	}
	params := cartouche.Params{}
	for name, value := range members {
		var text *string
		switch {
		case json.Unmarshal(value, &text) != nil: // any other value is its JSON, such as a geometry's
			params[name] = string(value)
		case text == nil:
			params[name] = nil
		default:
			params[name] = *text
		}
	}
	return params, nil
}
