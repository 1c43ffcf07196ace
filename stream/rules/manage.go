package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/queue"
	"cartouche/sdo"
)

// Add stores rules, all or none, and makes the queues that they lack.
func (engine *Engine) Add(ctx context.Context, rules ...Rule) error {
	return engine.store.Update(ctx, func(tx *layer.Tx) error {
		var wanted []string
		for _, r := range rules {
			wanted = append(wanted, r.Layer)
			if r.Fence != nil && r.Fence.Layer != "" {
				wanted = append(wanted, r.Fence.Layer)
			}
		}
		layers, err := hold(ctx, tx, wanted)
		if err != nil {
			return err
		}
		// Rules that are added together find their track and their queue once.
		joined, checked := map[string]stored{}, map[[2]string]bool{}
		for _, r := range rules {
			row, watched, fences := stored{Rule: r}, layers[r.Layer], layers[cmp.Or(r.Fence, &Fence{}).Layer]
			box, err := r.check(watched, fences)
			if err != nil {
				return err
			}
			if same, err := readRules(ctx, tx.Conn(), "name = $1", r.Name); err != nil || len(same) > 0 {
				return cmp.Or(err, fmt.Errorf("there is a rule or a fence named %s already", r.Name))
			}
			place, found := joined[watched.Name]
			if fences != nil {
				place, err = startAlone(ctx, tx, r.Fence, watched, fences)
			} else if !found {
				place, err = join(ctx, tx, watched)
				joined[watched.Name] = place
			}
			if key := [2]string{r.Queue, r.Subscriber}; err == nil && !checked[key] {
				checked[key], err = true, engine.provideQueue(ctx, tx, r, watched.Schema.CRS)
			}
			row.track, row.since = place.track, place.since
			if err == nil {
				err = row.save(ctx, tx.Conn(), box)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// hold keeps others from some layers and then from the rules. It returns the
// layers by the names given, which may be in another letter case.
func hold(ctx context.Context, tx *layer.Tx, wanted []string) (map[string]*layer.Layer, error) {
	layers := map[string]*layer.Layer{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(wanted))) {
		l, err := tx.Find(ctx, name)
		if l == nil && err == nil {
			l, err = tx.Layer(ctx, name) // for its error
		}
		layers[name] = l
		if err != nil {
			return nil, err
		}
	}
	return layers, lock(ctx, tx.Conn())
}

// join finds or makes the shared track of a layer, and returns a new rule's place.
func join(ctx context.Context, tx *layer.Tx, l *layer.Layer) (place stored, err error) {
	name := l.Name
	tracks, err := readTracks(ctx, tx.Conn(), "true")
	if err != nil {
		return place, err
	}
	t := track{state: state{names: names{Layer: name}, BoxCRS: l.Schema.CRS}}
	if at := slices.IndexFunc(tracks, func(t track) bool { return t.isShared() && t.Layer == name }); at >= 0 {
		t = tracks[at]
	} else if err := t.number(ctx, tx.Conn()); err != nil {
		return place, err
	}
	if place.since, err = tx.Follow(ctx, t.reader.Name, name); err != nil {
		return place, err
	}
	place.track, t.Unboxed = t.id, t.Unboxed || t.BoxCRS != l.Schema.CRS
	return place, t.revise(ctx, tx.Conn())
}

// startAlone makes the track of a rule with a layer of fences.
func startAlone(ctx context.Context, tx *layer.Tx, f *Fence, watched, fences *layer.Layer) (stored, error) {
	t := track{state: state{names: names{watched.Name, fences.Name}, BoxCRS: watched.Schema.CRS}}
	t.reader.Layers = t.list()
	err := t.number(ctx, tx.Conn())
	if err == nil {
		err = t.copyFences(ctx, tx, f, fences)
	}
	return stored{track: t.id, since: t.Copied}, err
}

// check finds what is wrong with a rule on the layers as they are, and returns its box.
func (r Rule) check(watched, fences *layer.Layer) (box sdo.Box, err error) {
	if err := r.checkParts(watched, fences); err != nil || r.Fence == nil {
		return everywhere(), err
	}
	system, f := r.Fence.CRS, &fence{rule: &rule{}}
	if fences != nil {
		system = fences.Schema.CRS
	} else if f.shape, err = shapeOf(r.Fence); err != nil {
		return box, err
	}
	space, err := newSpace(system, watched.Schema.CRS)
	if err == nil {
		f.rule.test, err = space.testOf(r.Fence)
	}
	if err != nil || fences != nil {
		return everywhere(), err
	}
	return space.bounds(f), nil
}

func (r Rule) checkParts(watched, fences *layer.Layer) error {
	if r.Name == "" || len(r.Name) > queue.MaxName || !utf8.ValidString(r.Name) ||
		strings.ContainsFunc(r.Name, unicode.IsControl) {
		return fmt.Errorf("a name is from 1 to %d bytes of text, with no control character", queue.MaxName)
	}
	if slices.ContainsFunc(r.Operations, func(o lcr.Operation) bool { return o > lcr.Bulk }) {
		return errors.New("a rule's operations are those of package lcr")
	}
	if _, err := NewCondition(r.Where, watched.Schema); err != nil || r.Fence == nil {
		return err
	}
	if err := watched.Info().NeedGeometry(); err != nil {
		return err
	}
	f := r.Fence
	for _, event := range f.Events {
		if event != Enter && event != Leave && event != Inside {
			return fmt.Errorf("%.40q is not an event: they are enter, leave and inside", event)
		}
	}
	switch {
	case (f.WKT == "") == (fences == nil):
		return errors.New("a fence is either one shape or a layer of them")
	case f.Predicate != "" && f.Within != "":
		return errors.New("a fence has a predicate or a distance, not both")
	case fences == nil && (f.Where != "" || f.Fields != ""):
		return errors.New("only a layer of fences has a condition on them and fields")
	case fences == nil:
		return nil
	case f.CRS != "":
		return errors.New("a layer of fences is in its own coordinate system")
	case fences.Schema.CRS == "" && watched.Schema.CRS != "":
		return fmt.Errorf("%s has no coordinate system, and %s has one: give it with `cartouche alter --set-crs`",
			fences.Name, watched.Name)
	}
	return fences.Info().NeedGeometry()
}

func (engine *Engine) provideQueue(ctx context.Context, tx *layer.Tx, r Rule, system string) error {
	config, err := engine.queues.Get(ctx, tx, r.Queue)
	switch {
	case errors.Is(err, queue.ErrNoQueue):
		return engine.queues.Create(ctx, tx,
			queue.Config{Name: r.Queue, Payload: queue.Change, CRS: system, Multiple: r.Subscriber != ""})
	case err != nil:
		return err
	case config.Exception || config.Payload == queue.Feature:
		return fmt.Errorf("queue %s does not take change records: name another, which is made if need be", r.Queue)
	case r.Subscriber != "" && !config.Multiple:
		return fmt.Errorf("queue %s has one consumer, and so no subscribers", r.Queue)
	case r.Subscriber == "" && config.Multiple && len(config.Subscribers) == 0:
		return fmt.Errorf("queue %s has several consumers but no subscriber, so nobody would get the messages: name one",
			r.Queue)
	}
	return nil
}

// find returns a rule and its track.
func find(ctx context.Context, conn driver.Tx, name string) (stored, track, error) {
	rules, err := readRules(ctx, conn, "name = $1", name)
	if err == nil && len(rules) == 0 || errors.Is(err, driver.ErrNoTable) {
		err = fmt.Errorf("%w: %s", ErrNoRule, name)
	}
	if err != nil {
		return stored{}, track{}, err
	}
	tracks, err := readTracks(ctx, conn, "id = $1", rules[0].track)
	if err != nil || len(tracks) == 0 {
		return stored{}, track{},
			cmp.Or(err, fmt.Errorf("rule %s has lost its row of cartouche_tracks or cartouche_readers", name))
	}
	rules[0].name(tracks[0].names)
	return rules[0], tracks[0], nil
}

// Alter changes a rule but for its name and layers. It keeps its position, so this
// mends one that has failed. If the condition on a layer of fences changes, or their
// fields, the changes still to come are judged by the fences as they are now.
func (engine *Engine) Alter(ctx context.Context, name string, change func(*Rule) error) error {
	var before stored
	var t track
	if err := engine.store.Read(ctx,
		func(conn driver.Tx) (err error) { before, t, err = find(ctx, conn, name); return err }); err != nil {
		return err
	}
	present, err := t.present(ctx, engine.store)
	if err != nil {
		return err
	}
	return engine.store.Update(ctx, func(tx *layer.Tx) error {
		layers, err := hold(ctx, tx, present.list())
		if err != nil {
			return err
		}
		r, now, err := find(ctx, tx.Conn(), name)
		if err == nil {
			err = change(&r.Rule)
		}
		if err != nil {
			return err
		}
		was, is := cmp.Or(before.Fence, &Fence{}), cmp.Or(r.Fence, &Fence{})
		if r.Name != name || r.Layer != t.Layer || is.Layer != t.Fences {
			return errors.New("a rule keeps its name and its layers: drop it and add another")
		}
		box, err := r.check(layers[present.Layer], layers[present.Fences])
		if err != nil {
			return err
		}
		now.Unboxed = now.Unboxed || now.BoxCRS != layers[present.Layer].Schema.CRS ||
			t.Fences != "" && was.Within != is.Within
		now.Error = ""
		if was.Where != is.Where || was.Fields != is.Fields {
			err = now.copyFences(ctx, tx, is, layers[present.Fences])
		}
		if err == nil {
			err = engine.provideQueue(ctx, tx, r.Rule, layers[present.Layer].Schema.CRS)
		}
		if err != nil {
			return err
		}
		return errors.Join(r.save(ctx, tx.Conn(), box), now.revise(ctx, tx.Conn()))
	})
}

// Drop removes a rule, with whatever it has yet to enqueue. Its queue stays.
func (engine *Engine) Drop(ctx context.Context, name string) error {
	return engine.store.Update(ctx, func(tx *layer.Tx) error {
		conn := tx.Conn()
		if err := lock(ctx, conn); err != nil {
			return err
		}
		_, t, err := find(ctx, conn, name)
		if err == nil {
			err = conn.Exec(ctx, "delete from cartouche_rules where name = $1", name)
		}
		if err != nil {
			return err
		}
		if others, err := readRules(ctx, conn, "track = $1 limit 1", t.id); err != nil {
			return err
		} else if len(others) > 0 {
			return t.revise(ctx, conn)
		}
		return t.remove(ctx, tx)
	})
}

// List returns the rules by name.
func (engine *Engine) List(ctx context.Context) (list []Status, err error) {
	var tracks []track
	var rules []stored
	err = engine.store.Read(ctx, func(conn driver.Tx) (err error) {
		if tracks, err = readTracks(ctx, conn, "true"); err == nil {
			rules, err = readRules(ctx, conn, "true")
		}
		return err
	})
	if errors.Is(err, driver.ErrNoTable) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := engine.noteMissing(ctx, tracks); err != nil {
		return nil, err
	}
	for _, r := range rules {
		if at, found := slices.BinarySearchFunc(tracks, r.track,
			func(t track, id int64) int { return cmp.Compare(t.id, id) }); found {
			r.name(tracks[at].names)
			list = append(list, Status{r.Rule, max(r.since, tracks[at].reader.Position), tracks[at].Error})
		}
	}
	slices.SortFunc(list, func(a, b Status) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}
