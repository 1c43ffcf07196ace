package federation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"

	"cartouche/format"
	"cartouche/internal/scratch"
	"cartouche/layer"
	"cartouche/link/wire"
	"cartouche/sdo"
)

var errNotOurs = errors.New("the answer is not that of a Cartouche service")

func ofLayer(name string) string { return "?layer=" + url.QueryEscape(name) }

// readAnswer decodes JSON of up to 64 MiB.
func readAnswer(response *http.Response, value any) error {
	defer response.Body.Close()
	if json.NewDecoder(io.LimitReader(response.Body, 64<<20)).Decode(value) != nil {
		return errNotOurs
	}
	return nil
}

func (s *Site) askLayers(ctx context.Context, query string) (all []wire.Layer, err error) {
	response, err := s.Do(ctx, http.MethodGet, wire.LayersPath+query, nil)
	if err != nil {
		return nil, err
	}
	err = readAnswer(response, &all)
	return all, err
}

// served opens a service's layer.
func (s *Site) served(ctx context.Context, name string) (*distant, error) {
	found, err := s.askLayers(ctx, ofLayer(name))
	if err != nil {
		return nil, err
	} else if len(found) != 1 {
		return nil, errNotOurs
	}
	schema, err := found[0].Schema.Check()
	if err != nil {
		return nil, err
	} else if geometry := schema.Geometry(); schema.Index(sdo.GIDField) != 0 ||
		geometry >= 0 && geometry != len(schema.Fields)-1 {
		return nil, errNotOurs
	}
	return &distant{name: name, label: s.Name + ":" + name, schema: schema, size: found[0].Features, ownGIDs: true,
		summary: &found[0].Summary,
		read: func(ctx context.Context, fields []sdo.Field, need sdo.Need, emit func(*format.Chunk) error) error {
			return s.fetch(ctx, name, sdo.Schema{Fields: fields, CRS: schema.CRS}, need.Boxes, emit)
		}}, nil
}

func (s *Site) fetch(
	ctx context.Context, name string, wanted sdo.Schema, boxes []sdo.Box, emit func(*format.Chunk) error,
) error {
	need, err := json.Marshal(wire.NeedOf(wanted.Fields, boxes))
	if err != nil {
		return err
	}
	response, err := s.Do(ctx, http.MethodPost, wire.RowsPath+ofLayer(name), bytes.NewReader(need), "Content-Type",
		"application/json")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	schema, err := wire.ReadSchema(response.Body)
	if err != nil {
		return err
	}
	if !schema.Equal(&wanted) {
		return errors.New("the layer's columns or coordinate system changed while it was being opened: try again")
	}
	return wire.ReadRows(ctx, response.Body, schema.Fields, emit)
}

// Send stores features as a layer of a service, or as a table of a PostgreSQL
// database. The schema and the producer are as for layer.Tx.Load.
func (s *Site) Send(ctx context.Context, name string, mode layer.Mode, schema sdo.Schema, produce layer.Producer) error {
	if s.tables != nil {
		return s.Blame(s.tables.Write(ctx, name, mode, schema, produce))
	}
	// The rows are made first: the service limits a request's time, and may be
	// where they come from.
	spool, err := scratch.File("")
	if err != nil {
		return err
	}
	defer scratch.Remove(spool.Name())
	defer spool.Close()
	if err := wire.Write(spool, schema, produce); err != nil {
		return err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	response, err := s.Do(ctx, http.MethodPut, wire.RowsPath+ofLayer(name)+"&mode="+wire.Modes[mode], spool,
		"Content-Type", wire.MediaType, "Expect", "100-continue")
	if err != nil {
		return s.Blame(err)
	}
	var answer struct{ Stored *int64 }
	if readAnswer(response, &answer) != nil || answer.Stored == nil {
		return s.Blame(errNotOurs)
	}
	return nil
}
