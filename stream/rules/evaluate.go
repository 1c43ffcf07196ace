package rules

import (
	"fmt"
	"maps"
	"slices"

	"cartouche/lcr"
	"cartouche/queue"
)

// index makes sure that the fences are indexed for a watched layer's system.
func (r *runner) index(watched string) (err error) {
	if r.spaces != nil && r.indexedFor == watched {
		return nil
	}
	r.spaces = nil
	spaces := map[string]*space{}
	for _, one := range r.rules {
		if one.Fence == nil {
			continue
		}
		system := one.Fence.CRS + r.at.FenceCRS // a rule has one or neither
		if spaces[system] == nil {
			spaces[system], err = newSpace(system, watched)
		}
		if err != nil {
			return failure{err, func(o *rule) bool { return o.Fence != nil && o.Fence.CRS == one.Fence.CRS }}
		}
		one.space = spaces[system]
		if one.test, err = one.space.testOf(one.Fence); err != nil {
			return failure{err, func(o *rule) bool {
				return o.Fence != nil && o.Fence.CRS == one.Fence.CRS && o.Fence.Within == one.Fence.Within
			}}
		}
	}
	for _, f := range r.fences {
		f.rule.space.cover(f, f.rule.space.tree.Insert)
	}
	r.spaces, r.indexedFor = slices.AppendSeq([]*space{}, maps.Values(spaces)), watched
	return nil
}

// evaluate adds all the messages for a record of the watched layer, or none.
func (r *runner) evaluate(record *lcr.Record) error {
	r.found = r.found[:0]
	if len(r.fences) > 0 && record.Operation.OnFeature() {
		if err := r.index(record.Schema.CRS); err != nil {
			return err
		}
		r.found = crossed(r.found, r.spaces, record)
		defer func() {
			for _, f := range r.found {
				f.in = [2]bool{}
			}
		}()
	} else if len(r.fences) > 0 && record.Operation == lcr.Bulk {
		r.store.Notify(fmt.Sprintf("%s changed with its triggers off at SCN %d, so its fences have no events for that",
			record.Layer, record.SCN))
	}
	type delivery struct {
		*rule
		fence *fence
	}
	deliveries := make([]delivery, 0, 8)
	for _, one := range r.plain {
		deliveries = append(deliveries, delivery{one, nil})
	}
	for _, f := range r.found {
		itself := r.now.Fences == r.now.Layer && f.gid == record.GID
		if events := f.rule.Fence.Events; !itself && (len(events) == 0 || slices.Contains(events, f.event())) {
			deliveries = append(deliveries, delivery{f.rule, f})
		}
	}
	wanted := deliveries[:0]
	for _, d := range deliveries {
		if record.SCN <= d.since || len(d.Operations) > 0 && !slices.Contains(d.Operations, record.Operation) {
			continue
		}
		if ok, err := d.where.Holds(record); err != nil {
			return failure{fmt.Errorf("at SCN %d: %w", record.SCN, err), func(o *rule) bool { return o.Where == d.Where }}
		} else if ok {
			wanted = append(wanted, d)
		}
	}
	if len(wanted) > 0 {
		r.record = r.encoder.AppendJSON(r.record[:0], record)
	}
	for _, d := range wanted {
		start := len(r.payloads)
		if d.fence == nil {
			r.payloads = append(r.payloads, r.record...)
		} else {
			r.payloads = d.fence.appendEvent(r.payloads, r.record)
		}
		r.messages[d.Queue] = append(r.messages[d.Queue],
			queue.Message{Payload: slices.Clip(r.payloads[start:]), Correlation: d.Name, Recipients: d.recipients})
	}
	r.pending += len(wanted)
	return nil
}

// fenceOf returns the fence, if any, that a record of the layer of fences leaves.
func (r *runner) fenceOf(record *lcr.Record) (f *fence, err error) {
	if r.builder == nil || !r.builder.schema.Equal(record.Schema) {
		r.builder, err = newFenceBuilder(r.rules[0].Fence, record.Schema)
	}
	if err == nil {
		f, err = r.builder.build(record.GID, record.New)
	}
	if err != nil {
		return nil, failure{fmt.Errorf("at SCN %d: %w", record.SCN, err), everyRule}
	}
	return f, nil
}

// edit applies a record of the layer of fences.
func (r *runner) edit(record *lcr.Record, edited *fence, renamed bool) {
	switch o := record.Operation; {
	case o.OnFeature():
		space := r.rules[0].space
		if old := r.fences[record.GID]; old != nil && r.spaces != nil {
			space.cover(old, space.tree.Delete)
		}
		delete(r.fences, record.GID)
		r.edits[record.GID], r.pending = edited, r.pending+1
		if edited != nil {
			edited.rule, r.fences[record.GID] = r.rules[0], edited
			if r.spaces != nil {
				space.cover(edited, space.tree.Insert)
			}
		}
	case o == lcr.Bulk || o == lcr.Rename && !renamed: // another layer has taken the name
		r.at.Stale = true
	case o == lcr.Create || o == lcr.Replace || o == lcr.Drop:
		clear(r.fences)
		clear(r.edits)
		r.emptied = true
		fallthrough
	case o == lcr.SetCRS || o == lcr.AddColumn:
		r.at.Unboxed = r.at.Unboxed || o == lcr.SetCRS
		r.at.FenceCRS, r.spaces = record.Schema.CRS, nil
	}
}
