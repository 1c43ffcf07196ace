package rules

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/queue"
)

// A transaction enqueues about so much at most.
const batchMessages, batchBytes = 5000, 8 << 20

// rule is a rule that is ready to judge records.
type rule struct {
	stored
	where      *Condition
	recipients []string
	// A rule with a fence has these while the fences are indexed.
	space *space
	test  test
}

// failure is why some rules cannot go on.
type failure struct {
	error
	of func(*rule) bool
}

func everyRule(*rule) bool { return true }

// runner takes a track through the feed. It is good for as long as the track's
// version stays, unless it is left with edits.
type runner struct {
	*Engine
	saved track
	// rules are read once there is a record for them. plain are those with no fence.
	rules, plain []*rule
	since        int64 // the least of theirs
	// partial says that they and the fences are only those near the page in hand.
	partial, hadPage bool
	// fences are by gid if they come from a layer.
	fences  map[int64]*fence
	builder *fenceBuilder
	// spaces index the fences for a watched layer in the system indexedFor, or are nil.
	spaces     []*space
	indexedFor string

	// at is the track as the records so far have left it. In the transaction in hand,
	// count records have come, and the layers have the names now.
	at    track
	count int64
	now   names
	// What follows is to be stored with the next position.
	busy     bool
	messages map[string][]queue.Message // by queue
	payloads []byte
	pending  int
	emptied  bool
	edits    map[int64]*fence

	encoder lcr.Encoder
	record  []byte
	found   []*fence
}

// run deals with all that is in the feed, and returns the position reached. That
// is not saved if there were no records.
func (r *runner) run(ctx context.Context, t track) (int64, error) {
	r.saved, r.at, r.now, r.count = t, t, t.names, 0
	r.forget()
	r.unload()
	if t.Stale {
		return 0, r.recopy(ctx)
	}
	reached, err := r.store.Changes(ctx, t.reader.Position, t.list(), func(page layer.Page) error {
		r.unload()
		if !r.hadPage && len(page.Records) > 0 {
			r.hadPage = true
			near, args := t.near(page.Records)
			if err := r.read(ctx, near, args); err != nil {
				return err
			}
		}
		for i := range page.Records {
			if err := r.take(ctx, &page.Records[i]); err != nil {
				return err
			}
		}
		r.advance(page.Through)
		if !r.busy {
			return nil
		}
		return r.flush(ctx)
	})
	if errors.Is(err, layer.ErrTrimmed) || errors.Is(err, layer.ErrAhead) {
		return 0, failure{err, everyRule}
	} else if err != nil {
		return 0, err
	}
	return reached, r.flush(ctx)
}

// advance notes that the transactions up to an SCN are over.
func (r *runner) advance(scn int64) {
	if scn > r.at.reader.Position {
		r.at.reader.Position, r.at.names, r.at.Done, r.count = scn, r.now, 0, 0
	}
}

func (r *runner) take(ctx context.Context, record *lcr.Record) error {
	r.advance(record.SCN - 1)
	before := r.now
	r.now = before.after(record)
	watched, fenced := record.Layer == r.now.Layer, record.Layer == r.now.Fences
	if !watched && !fenced {
		return nil
	}
	r.count++
	if r.count <= r.at.Done {
		return nil
	}
	err := r.load(ctx)
	var edited *fence
	fenced = fenced && record.SCN > r.at.Copied
	if err == nil && fenced && record.New.Exists() {
		edited, err = r.fenceOf(record)
	}
	if err == nil && watched && record.SCN > r.since {
		err = r.evaluate(record)
	}
	if _, ok := err.(failure); ok { // what came before goes out
		if err := r.save(ctx); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	r.busy, r.at.Done = true, r.count
	if fenced {
		r.edit(record, edited, before.Fences != r.now.Fences)
	}
	if r.pending >= batchMessages || len(r.payloads) >= batchBytes || r.at.Stale {
		err = r.flush(ctx)
	}
	if err == nil && r.at.Stale {
		return r.recopy(ctx)
	}
	return err
}

// unload forgets the rules and fences, unless they are all there.
func (r *runner) unload() {
	if r.partial {
		r.rules, r.plain, r.spaces, r.partial = nil, nil, nil, false
	}
}

func (r *runner) load(ctx context.Context) error { return r.read(ctx, "true", nil) }

// read gets the rules and fences that meet a condition, unless it has some.
func (r *runner) read(ctx context.Context, near string, args []any) error {
	if r.rules != nil {
		return nil
	}
	r.partial, near, args = near != "true", "track = $1 and "+near, append([]any{r.saved.id}, args...)
	return r.store.Read(ctx, func(conn driver.Tx) (err error) {
		defer func() {
			if err != nil {
				r.rules, r.plain = nil, nil
			}
		}()
		now, err := readTracks(ctx, conn, "id = $1 and version = $2", r.saved.id, r.saved.version)
		if err != nil || len(now) == 0 {
			return cmp.Or(err, errOvertaken)
		}
		rows, err := readRules(ctx, conn, near, args...)
		slices.SortFunc(rows, func(a, b stored) int { return cmp.Compare(a.Name, b.Name) })
		r.rules = make([]*rule, len(rows))
		r.fences = map[int64]*fence{}
		r.messages = map[string][]queue.Message{}
		r.edits = map[int64]*fence{}
		conditions := map[string]*Condition{}
		r.since = math.MaxInt64
		for i := 0; i < len(rows) && err == nil; i++ {
			one := &rule{stored: rows[i]}
			r.since = min(r.since, one.since)
			if conditions[one.Where] == nil {
				conditions[one.Where] = &Condition{text: one.Where}
			}
			r.rules[i], one.where = one, conditions[one.Where]
			if one.Subscriber != "" {
				one.recipients = []string{one.Subscriber}
			}
			switch {
			case one.Fence == nil:
				r.plain = append(r.plain, one)
			case r.saved.Fences != "":
				r.fences, err = readFences(ctx, conn, one, near, args...)
			default:
				r.fences[int64(i)] = &fence{rule: one}
				r.fences[int64(i)].shape, err = shapeOf(one.Fence)
			}
		}
		return err
	})
}

// recopy takes the fences afresh, and has the track start again.
func (r *runner) recopy(ctx context.Context) error {
	if err := r.load(ctx); err != nil {
		return err
	}
	t := r.saved
	now, err := t.present(ctx, r.store)
	if err != nil {
		return err
	}
	err = r.store.Update(ctx, func(tx *layer.Tx) error {
		var fences *layer.Layer
		for _, name := range slices.Sorted(slices.Values(t.reader.Layers)) {
			if l, err := tx.Find(ctx, name); err != nil {
				return err
			} else if name == now.Fences {
				fences = l
			}
		}
		if err := t.claim(ctx, tx.Conn()); err != nil {
			return err
		}
		if fences != nil {
			if _, err := newFenceBuilder(r.rules[0].Fence, &fences.Schema); err != nil {
				return failure{err, everyRule}
			}
		}
		return t.copyFences(ctx, tx, r.rules[0].Fence, fences)
	})
	if err != nil {
		return err
	}
	return errOvertaken
}

// flush is save for rules that have got past any failure.
func (r *runner) flush(ctx context.Context) error {
	r.at.Error = ""
	return r.save(ctx)
}

// save enqueues the messages and moves the track on, in one transaction.
func (r *runner) save(ctx context.Context) error {
	if !r.busy && r.at.state == r.saved.state {
		return nil
	}
	tx, err := r.store.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Close()
	if err := r.saved.claim(ctx, tx.Conn()); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(r.messages)) {
		for some := range slices.Chunk(r.messages[name], 2*batchMessages) {
			if _, err := r.queues.Enqueue(ctx, tx, name, some, queue.EnqueueOptions{SkipUnmatched: true}); isRefusal(err) {
				return failure{err, func(o *rule) bool { return o.Queue == name }}
			} else if err != nil {
				return err
			}
		}
	}
	if r.hasEdits() {
		err = r.at.saveFences(ctx, tx.Conn(), r.rules[0].Fence, r.emptied, r.edits)
	} else if r.at.state != r.saved.state {
		err = r.at.save(ctx, tx.Conn())
	}
	r.at.reader.Layers = r.saved.reader.Layers
	if err == nil && r.at.names != r.saved.names {
		later := slices.DeleteFunc(slices.Clone(r.saved.reader.Layers), func(name string) bool {
			return slices.Contains(r.saved.list(), name)
		})
		r.at.reader.Layers = slices.Compact(slices.Sorted(slices.Values(append(later, r.at.list()...))))
		err = tx.PlaceReader(ctx, r.at.reader)
	} else if err == nil {
		err = tx.Advance(ctx, r.at.reader.Name, r.at.reader.Position)
	}
	if err == nil {
		err = tx.Commit(ctx)
	}
	if err != nil {
		return err
	}
	r.saved = r.at
	r.forget()
	return nil
}

// hasEdits reports whether the fences in memory are not those that are stored.
func (r *runner) hasEdits() bool {
	return r.emptied || len(r.edits) > 0 || r.at.FenceCRS != r.saved.FenceCRS
}

// forget drops what was to be stored.
func (r *runner) forget() {
	clear(r.messages)
	clear(r.edits)
	r.payloads, r.pending, r.busy, r.emptied = r.payloads[:0], 0, false, false
}

// isRefusal tells a queue's own refusal from a fault of the store.
func isRefusal(err error) bool {
	return slices.ContainsFunc([]error{queue.ErrNoQueue, queue.ErrEnqueueStopped, queue.ErrNoRecipient,
		queue.ErrTooLarge, queue.ErrInvalid},
		func(kind error) bool { return errors.Is(err, kind) })
}
