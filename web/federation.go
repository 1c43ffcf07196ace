package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"cartouche"
	"cartouche/index"
	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/link/wire"
	"cartouche/query"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

// routeFederation serves the stores that have a link to this one. It gives only
// stored layers: a client never reaches this store's own links, which would lend
// it the operator's credentials.
func (s *Service) routeFederation() {
	s.Handle("GET "+wire.LayersPath, httpx.Handler(s.sendLayers))
	s.Handle("POST "+wire.RowsPath, httpx.Handler(s.sendRows))
	s.Handle("PUT "+wire.RowsPath, httpx.Handler(s.receiveRows))
}

func (s *Service) sendLayers(w http.ResponseWriter, r *http.Request) error {
	names, one := r.URL.Query()["layer"]
	if !one {
		var err error
		if names, err = s.live.Names(); err != nil {
			return err
		}
	} else if len(names) > 1 {
		return httpx.Errorf(http.StatusBadRequest, "layer is given twice")
	}
	all := []wire.Layer{}
	for _, name := range names {
		err := httpx.MayRead(r, name)
		if err == nil {
			err = s.live.Peek(r.Context(), name, func(l index.Source) error {
				d, err := layer.DescribeSource(r.Context(), l)
				d.Table, d.Columns = "", nil
				if err == nil {
					all = append(all, wire.Layer{Description: d, Schema: wire.Schema(l.Info().Schema)})
				}
				return err
			})
		}
		// one that is broken or forbidden does not hide the rest
		if err != nil && (one || r.Context().Err() != nil || s.live.Err() != nil) {
			return err
		}
	}
	return httpx.SendJSON(w, "application/json", all)
}

func (s *Service) sendRows(w http.ResponseWriter, r *http.Request) error {
	name := r.URL.Query().Get("layer")
	if err := httpx.MayRead(r, name); err != nil {
		return err
	}
	var need wire.Need
	if err := json.NewDecoder(r.Body).Decode(&need); err != nil {
		return httpx.BadRequest(err)
	} else if len(need.Boxes) > wire.MaxBoxes {
		return httpx.Errorf(http.StatusBadRequest, "there may be at most %d boxes", wire.MaxBoxes)
	}
	done, err := httpx.Heavy(r)
	if err != nil {
		return err
	}
	defer done()
	l, err := s.live.Acquire(r.Context(), name)
	if err != nil {
		return err
	}
	defer l.Release()
	schema := sdo.Need{Fields: need.Fields}.Of(l.Schema)
	if need.NoGeometry && l.HasGeometry() {
		schema.Fields = schema.Fields[:len(schema.Fields)-1]
	}
	body := &resultBody{w: w, r: r, mediaType: wire.MediaType}
	defer body.close()
	scan, err := l.Scan(r.Context(), sdo.Need{Fields: need.Fields, Boxes: boxesOf(need.Boxes)})
	if err != nil {
		return err
	}
	err = wire.Write(body, schema, func(add func(*sdo.Batch) error) error {
		for features, err := range scan.Batches {
			if err == nil {
				err = add(&sdo.Batch{Columns: features.Columns[:len(schema.Fields)]})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return body.finish()
}

// boxesOf is the inverse of wire.Corners. It keeps nil, which stands for everywhere.
func boxesOf(corners [][4]float64) []sdo.Box {
	if corners == nil {
		return nil
	}
	boxes := make([]sdo.Box, len(corners))
	for i, c := range corners {
		boxes[i] = sdo.Box{MinX: c[0], MinY: c[1], MaxX: c[2], MaxY: c[3]}
	}
	return boxes
}

// receiveRows stores a stream as a layer. It takes no lock until all has arrived.
func (s *Service) receiveRows(w http.ResponseWriter, r *http.Request) error {
	name := r.URL.Query().Get("layer")
	if err := httpx.MayWrite(r, name); err != nil {
		return err
	}
	mode := slices.Index(wire.Modes[:], r.URL.Query().Get("mode"))
	if mode < 0 || name == "" {
		return httpx.BadRequest(errors.New("give a layer, and a mode: create, append or replace"))
	}
	done, err := httpx.Heavy(r)
	if err != nil {
		return err
	}
	defer done()
	schema, err := wire.ReadSchema(r.Body)
	if err != nil {
		return httpx.BadRequest(err)
	}
	spool, err := index.NewPacked(r.Context(), name, schema, func(add func(*sdo.Batch) error) error {
		return wire.ReadRows(r.Context(), r.Body, schema.Fields, wire.Vetted(schema, add))
	})
	if err != nil {
		return httpx.QueryError(err)
	}
	defer spool.Close()
	var all cartouche.Question
	if schema.Index(sdo.GIDField) < 0 { // the spool's own gids mean nothing
		all.Options.Fields = driver.List(spool.Info().Schema.Fields[1:], func(f sdo.Field) string {
			return driver.Quote(f.Name)
		})
	}
	all.Ask = func(_ []sdo.Source, o query.Options) query.Query { return query.Export{Layer: spool, Options: o} }
	q := queryRequest{query: all}
	q.Into = &cartouche.Target{Layer: name, Mode: layer.Mode(mode)}
	return s.store(w, r, &q)
}
