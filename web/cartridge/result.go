package cartridge

import (
	"context"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"cartouche/sdo"
	"cartouche/web/internal/httpx"
	"github.com/jackc/pgx/v5"
)

// maxResult bounds a result. It is held whole, so that it is sent only once the
// function has succeeded.
const maxResult = 64 << 20

// result is an answer. One with no media type has no content.
type result struct {
	mediaType string
	body      []byte
}

// run calls a function. What it is declared to return says how to answer.
func (f *Functions) run(ctx context.Context, tx pgx.Tx, fn *function, values url.Values) (result, error) {
	call, bound := fn.call(f.schema, values)
	// query passes on rows of bytea.
	query := func(columns string, each func(row [][]byte) error) error {
		arguments := append([]any{pgx.QueryExecModeDescribeExec, pgx.QueryResultFormats{pgx.BinaryFormatCode}}, bound...)
		rows, _ := tx.Query(ctx, "select "+columns+" from "+call+" as sdo_result", arguments...)
		defer rows.Close()
		for size := 0; rows.Next(); {
			for _, value := range rows.RawValues() {
				size += len(value) + 1
			}
			if size > maxResult {
				return httpx.Errorf(http.StatusUnprocessableEntity, "the result of %s is over %d MB: ask for less",
					fn.Name, maxResult>>20)
			}
			if err := each(rows.RawValues()); err != nil {
				return err
			}
		}
		return rows.Err()
	}
	if len(fn.Columns) > 0 {
		return f.rows(ctx, fn, query)
	}
	if mediaType := fn.mediaType(); mediaType != "" {
		return document(fn, mediaType, query)
	}
	if fn.Type == "void" {
		return result{}, query("null", func([][]byte) error { return nil })
	}
	return jsonOf(fn, "sdo_result", query)
}

type querier func(columns string, each func(row [][]byte) error) error

func (f *Functions) rows(ctx context.Context, fn *function, query querier) (result, error) {
	if slices.Contains(fn.Columns, sdo.GeometryField) {
		return features(fn, query, sdo.GeometryField, parseShape)
	}
	if names, _ := f.live.Names(); slices.Contains(names, fn.Table) && slices.Contains(fn.Columns, sdo.GIDField) {
		l, err := f.live.Acquire(ctx, fn.Table)
		if err != nil {
			return result{}, err
		}
		defer l.Release()
		if l.HasGeometry() && l.Table() == fn.Table {
			return layerFeatures(ctx, fn, query, l)
		}
	}
	// With a single output column, the function's alias alone would not be a row.
	return jsonOf(fn, "(select sdo_row from (select sdo_result.*) sdo_row)", query)
}

// mediaType returns that of a function whose result is sent as it is, or "".
// Text is a page only if its author says so, through a domain's name.
func (fn *function) mediaType() string {
	mediaType := fn.Type
	if mediaType == "html" {
		mediaType = "text/html"
	}
	if _, _, err := mime.ParseMediaType(mediaType); err != nil || !strings.Contains(mediaType, "/") {
		switch {
		case fn.Set:
			return ""
		case fn.Base == "bytea":
			return "application/octet-stream"
		case fn.Base != "text" && fn.Base != "varchar":
			return ""
		}
		mediaType = "text/plain"
	}
	if strings.HasPrefix(mediaType, "text/") && fn.Base != "bytea" {
		mediaType += "; charset=utf-8"
	}
	return mediaType
}

func asUTF8(expression string) string {
	return "pg_catalog.convert_to(" + expression + "::text, 'UTF8')"
}

func asJSON(expression string) string {
	return asUTF8("coalesce(pg_catalog.to_json(" + expression + "), 'null')")
}

// document joins the rows of a result. A lone null means that there is no such page.
func document(fn *function, mediaType string, query querier) (result, error) {
	column, r := asUTF8("sdo_result"), result{mediaType: mediaType}
	if fn.Base == "bytea" {
		column = "sdo_result::bytea"
	}
	err := query(column, func(row [][]byte) error {
		r.body = append(r.body, row[0]...)
		if row[0] == nil && !fn.Set {
			return errNotFound()
		}
		return nil
	})
	return r, err
}

// jsonOf returns one value, or an array for a set.
func jsonOf(fn *function, expression string, query querier) (result, error) {
	var body []byte
	err := query(asJSON(expression), func(row [][]byte) error {
		if len(body) > 0 {
			body = append(body, ",\n"...)
		}
		body = append(body, row[0]...)
		return nil
	})
	if fn.Set {
		body = slices.Concat([]byte("["), body, []byte("]"))
	}
	return result{"application/json", append(body, '\n')}, err
}
