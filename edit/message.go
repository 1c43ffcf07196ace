package edit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"cartouche/format/geojson"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/queue"
	"cartouche/sdo"
)

// fromJSON reads a new feature of a layer: a GeoJSON feature, or an object whose members are
// columns, and perhaps "geometry" in GeoJSON. Coordinates are the layer's own.
func fromJSON(l *layer.Layer, text []byte) (e Edit, err error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(text, &members) != nil || members == nil {
		return e, errors.New("the payload is not a JSON object")
	}
	geometry := members[sdo.GeometryField]
	delete(members, sdo.GeometryField)
	if string(members["type"]) == `"Feature"` {
		properties := members["properties"]
		members = nil
		if properties != nil && json.Unmarshal(properties, &members) != nil {
			return e, errors.New("the feature's properties are not an object")
		}
		delete(members, sdo.GIDField) // which, like its id, is another layer's
	}
	if geometry != nil && string(geometry) != "null" {
		g, err := geojson.ParseGeometry(geometry)
		e.Geometry = &g
		if err != nil {
			return e, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if value := string(members[name]); value != "null" {
			if at := l.Schema.Index(name); at < 0 || l.Schema.Fields[at].Type != sdo.JSON {
				_ = json.Unmarshal(members[name], &value) // what is no string stays as it is spelt
			}
			e.Set = append(e.Set, Assignment{name, value})
		}
	}
	switch values, err := e.constants(l); {
	case err != nil:
		return e, errors.New(option.Printer{Spelling: func(option.Name) string { return "member" }}.Text(err))
	case len(values.fields) == 0:
		return e, errors.New("the payload has no value")
	}
	return e, nil
}

// AddMessages leases messages, and makes each a feature in the transaction that
// consumes it, so exactly once. It returns how many it took. A payload is a GeoJSON
// feature or an object of columns, in the layer's own coordinates. One
// that does not fit the layer goes to its exception queue, and refused hears why.
func AddMessages(ctx context.Context, store *layer.Store, queues *queue.Queues, from, name string, o queue.DequeueOptions, refused func(queue.Message, error)) (int, error) {
	// A wrong name must cost no message an attempt.
	snapshot, err := store.Snapshot(ctx, name)
	if err != nil {
		return 0, err
	}
	snapshot.Close()
	config, err := queues.Get(ctx, nil, from)
	if err != nil {
		return 0, err
	} else if config.Exception {
		return 0, fmt.Errorf("%s is an exception queue: requeue its messages first", from)
	}
	messages, err := queues.Lease(ctx, from, o)
	if err != nil || len(messages) == 0 {
		return 0, err
	}
	receipts := make([]queue.Receipt, len(messages))
	for i, m := range messages {
		receipts[i] = m.Receipt
	}
	faults := make([]error, len(messages))
	err = store.Update(ctx, func(tx *layer.Tx) error {
		l, err := tx.Layer(ctx, name)
		if err != nil {
			return err
		}
		edits := make([]Edit, len(messages))
		for i, m := range messages {
			edits[i], faults[i] = fromJSON(l, m.Payload)
		}
		if whole := errors.Join(faults...); whole != nil && config.Grouped { // a group goes in whole or not at all
			for i := range faults {
				faults[i] = whole
			}
		}
		var added []queue.Receipt
		for i := 0; i < len(messages) && err == nil; i++ {
			if faults[i] != nil {
				err = queues.Nack(ctx, tx, from, queue.NackOptions{GiveUp: true, Reason: faults[i].Error()}, receipts[i])
			} else if _, err = Add(ctx, tx, name, edits[i]); err != nil {
				err = fmt.Errorf("message %s: %w", messages[i].ID, err)
			} else {
				added = append(added, receipts[i])
			}
		}
		if err != nil || added == nil {
			return err
		}
		return queues.Ack(ctx, tx, from, added...)
	})
	if err != nil {
		// If this fails too, the leases run out.
		_ = queues.Nack(context.WithoutCancel(ctx), nil, from, queue.NackOptions{Uncounted: true}, receipts...)
		return 0, err
	}
	for i, fault := range faults {
		if fault != nil {
			refused(messages[i], fault)
		}
	}
	return len(messages), nil
}
