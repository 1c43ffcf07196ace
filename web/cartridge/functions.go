package cartridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"cartouche/layer"
	"cartouche/layer/live"
	"cartouche/layer/postgres"
	"cartouche/web/internal/httpx"
	"cartouche/web/internal/negotiate"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Functions serves the functions of one PostgreSQL schema below FunctionsPath.
// It reads the catalogue for each request, so a new function needs no restart.
type Functions struct {
	live   *live.Store
	pool   *pgxpool.Pool
	schema string
	limit  time.Duration
}

// OpenFunctions publishes a schema of the database at a postgres:// URL, whose
// role need not be the store's. Each call may take limit, or DefaultLimit if
// that is 0. Rows of a layer's table get their geometry from live.
func OpenFunctions(
	ctx context.Context, live *live.Store, database, schema string, limit time.Duration,
) (*Functions, error) {
	if !strings.HasPrefix(database, "postgres://") && !strings.HasPrefix(database, "postgresql://") {
		return nil, errors.New("functions need PostgreSQL: an embedded store has none")
	}
	if strings.HasPrefix(schema, "pg_") || schema == "information_schema" {
		return nil, fmt.Errorf("%s is PostgreSQL's own schema: make one for the functions to publish", schema)
	}
	config, err := postgres.ParseURL(database, "cartouche functions")
	if err != nil {
		return nil, err
	}
	// Nothing that one call sets or holds may reach the next.
	config.PrepareConn = func(ctx context.Context, conn *pgx.Conn) (bool, error) {
		_, err := conn.Exec(ctx, "discard all")
		return err == nil, nil
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	var exists bool
	err = pool.QueryRow(ctx, "select exists (select from pg_catalog.pg_namespace where nspname = $1)", schema).Scan(&exists)
	if err == nil && !exists {
		err = fmt.Errorf("the database has no schema %q", schema)
	}
	if err != nil {
		pool.Close()
		return nil, err
	}
	return &Functions{live, pool, schema, cmp.Or(limit, DefaultLimit)}, nil
}

// Close closes the connections.
func (f *Functions) Close() { f.pool.Close() }

func (f *Functions) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := f.serve(w, r); err != nil {
		httpx.Fail(w, r, explain(w, r, err))
	}
}

func (f *Functions) serve(w http.ResponseWriter, r *http.Request) error {
	if err := negotiate.Method(w, r, http.MethodPost); err != nil {
		return err
	}
	name, ok := strings.CutPrefix(r.URL.Path, FunctionsPath)
	if r.URL.Path+"/" == FunctionsPath {
		name = ""
	} else if !ok || !isText(name) {
		return errNotFound()
	}
	access, values := pgx.ReadOnly, url.Values(nil)
	if name != "" {
		err := httpx.MayRead(r, right(FunctionsPath, name))
		if err == nil {
			values, err = valuesOf(r)
		}
		if err != nil {
			return err
		}
		if !isRead(r) && httpx.MayWrite(r, right(FunctionsPath, name)) == nil {
			access = pgx.ReadWrite
		}
	}
	ctx, cancel := context.WithTimeout(r.Context(), f.limit)
	defer cancel()
	tx, err := f.pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: fmt.Sprintf("begin %s; set local statement_timeout = %d",
		access, max(f.limit.Milliseconds(), 1))})
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == "0A000" && access == pgx.ReadWrite {
		return layer.ErrStandby
	} else if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", live.ErrUnavailable, err))
	}
	defer tx.Rollback(ctx)
	found, err := f.lookUp(ctx, tx, name)
	switch {
	case err != nil:
		return err
	case name == "":
		return sendIndex(w, r, found)
	case len(found) == 0:
		return httpx.Errorf(http.StatusNotFound, "no function %.80q is published; /functions lists those that are", name)
	}
	fn, err := choose(found, values)
	if err != nil {
		return err
	}
	result, err := f.run(ctx, tx, fn, values)
	if err == nil && access == pgx.ReadWrite {
		err = tx.Commit(ctx)
	}
	if err != nil {
		return err
	}
	_ = tx.Rollback(ctx) // a slow client must not hold the connection
	setPageHeaders(w.Header())
	if result.mediaType == "" {
		w.WriteHeader(http.StatusNoContent)
	} else {
		httpx.Send(w, result.mediaType, result.body)
	}
	return nil
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }

// valuesOf returns the parameters of the URL and of a posted form, less the token.
func valuesOf(r *http.Request) (url.Values, error) {
	const form = "application/x-www-form-urlencoded"
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); !isRead(r) && r.ContentLength != 0 && kind != form {
		return nil, httpx.Errorf(http.StatusUnsupportedMediaType, "post the parameters as %s", form)
	}
	if err := r.ParseForm(); err != nil {
		return nil, httpx.BadRequest(err)
	}
	values := maps.Clone(r.Form)
	delete(values, httpx.TokenParameter)
	for name, given := range values {
		if slices.ContainsFunc(given, func(v string) bool { return !isText(v) }) {
			return nil, httpx.Errorf(http.StatusBadRequest, "the parameter %.80q is not UTF-8 text", name)
		}
	}
	return values, nil
}

// explain gives a status to the errors that a client can act on. The text of any
// other stays in the log, since it may name what is private to the database.
func explain(w http.ResponseWriter, r *http.Request, err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	switch code := failure.Code; {
	case code == "P0001" || code[:2] == "22": // RAISE EXCEPTION; a bad value
		return httpx.Errorf(http.StatusBadRequest, "%s", failure.Message)
	case code == "P0002":
		return httpx.Errorf(http.StatusNotFound, "%s", failure.Message)
	case code[:2] == "23" || code[:2] == "40": // a constraint; a deadlock
		return httpx.Errorf(http.StatusConflict, "%s", failure.Message)
	case code == "25006" && isRead(r):
		w.Header().Set("Allow", http.MethodPost)
		return httpx.Errorf(http.StatusMethodNotAllowed, "this function changes the database, so it needs POST")
	case code == "25006":
		return cmp.Or(httpx.MayWrite(r, strings.TrimPrefix(r.URL.Path, "/")), layer.ErrDenied)
	case code == "42501":
		return fmt.Errorf("%w: %w", layer.ErrDenied, err)
	case code == "57014":
		return fmt.Errorf("%w: %w", context.DeadlineExceeded, err)
	case code[:2] == "57" || code[:2] == "08":
		return fmt.Errorf("%w: %w", live.ErrUnavailable, err)
	}
	return err
}
