package stream

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"cartouche/lcr"
)

// convert makes a record what the peer gets, and reports whether it gets it.
func (s *sender) convert(r *lcr.Record) (bool, error) {
	mode := s.peer.Group.Mode
	if !mode.bothWays() {
		return s.mirror(r, tag{})
	}
	t := s.cursor.Clocks.tick(r, s.state)
	if _, corrected := s.state.dateOf(r); corrected && t.kind == local {
		s.misdated++
	}
	if mode == Updatable && s.peer.Source {
		return s.mirror(r, t)
	}
	if other := s.peer.Site.Number; !t.kind.isEdit() || t.Site == other || t.via == other {
		return false, nil
	}
	if t.kind == local {
		r.Origin = s.state.Name
		if s.ranked {
			t.seen = maps.Clone(s.cursor.Clocks[r.Layer].Seen)
		}
	} else if t.original != nil {
		original, err := readOne(t.original)
		if err != nil {
			return false, err
		}
		if original.Operation.OnFeature() {
			original.Layer = r.Layer
		}
		original.SCN, original.Transaction, original.Time, original.Origin = r.SCN, r.Transaction, r.Time, r.Origin
		*r = original
	}
	r.Tag = s.tags.add(tag{kind: relayed, Dot: t.Dot, seen: t.seen})
	return mode == TwoWay || r.Operation.OnFeature(), nil // a copy has no say in what a layer is
}

func readOne(block []byte) (lcr.Record, error) {
	records, err := lcr.ReadBlock(nil, block)
	if err != nil || len(records) != 1 {
		return lcr.Record{}, lcr.ErrDamaged
	}
	return records[0], nil
}

// blockOf encodes a pair of rows, either of which may be lacking.
func blockOf(r lcr.Record, before, after lcr.Row) []byte {
	return lcr.AppendBlock(nil, []lcr.Record{{Layer: r.Layer, Schema: r.Schema, GID: r.GID,
		Operation: between(before, after), Old: before, New: after}})
}

func between(before, after lcr.Row) lcr.Operation {
	if !after.Exists() {
		return lcr.Delete
	}
	return lcr.Between(before, after)
}

// mirror converts a record for a peer that takes this site's rows as they are. An
// updatable copy also gets an answer to each of its edits, and hears of those that lost.
func (s *sender) mirror(r *lcr.Record, t tag) (wanted bool, err error) {
	r.Origin = cmp.Or(strings.TrimPrefix(r.Origin, viaPrefix), s.state.Name)
	if strings.HasPrefix(r.Origin, copyPrefix) {
		r.Origin = s.state.Name
	}
	var m *layerFilter
	if s.subset != nil && !r.Operation.OnFeature() {
		if s.subset.invalidatedBy(r) {
			a := alterationOf(r)
			return false, s.gap("the rules choose other features since someone " + a.String())
		}
		wanted, err := s.subset.follow(r)
		if err != nil || !wanted {
			return false, err
		}
	}
	if s.subset != nil && r.Operation != lcr.Drop {
		m, err = s.subset.forLayer(r.Layer, r.Schema)
		if err != nil {
			return false, err
		}
		if r.Old, err = m.project(r.Old); err != nil {
			return false, err
		}
		if r.New, err = m.project(r.New); err != nil {
			return false, err
		}
		r.Schema = m.to
	}
	r.Tag, wanted = nil, true
	if r.Operation.OnFeature() {
		r.Operation, wanted = between(r.Old, r.New), !r.Old.Equal(r.New)
	}
	if s.peer.Group.Mode != Updatable {
		return wanted, nil
	}
	answer := tag{kind: adopted, now: s.cursor.Clocks[r.Layer].Now}
	if t.kind == relayed && t.via == s.peer.Site.Number {
		answer.Dot, wanted = t.Dot, true
	}
	for _, loss := range t.losses {
		if lost, err := readOne(loss.Block); err == nil && loss.Site == s.peer.Site.Number {
			if m != nil && m.isFrom(lost.Schema) {
				loss.Block, loss.Columns = blockOf(*r, lcr.Row{}, m.row(lost.New)), slices.Clone(loss.Columns)
				for i, column := range loss.Columns {
					loss.Columns[i] = s.subset.outward(r.Layer, column)
				}
			}
			answer.losses, wanted = append(answer.losses, loss), true
		}
	}
	r.Tag = s.tags.add(answer)
	return wanted, nil
}
