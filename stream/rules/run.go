package rules

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"cartouche/internal/sleep"
	"cartouche/layer"
	"cartouche/layer/driver"
)

const (
	// pause is the time between looks at a store with no rule, and between tries of a rule that has failed.
	pause = time.Second
	// refusedPause is the time between tries where the store may not be written.
	refusedPause = 30 * time.Second
	// After a round of steadyStream transactions, the next waits for up to longestRest.
	steadyStream = 3
	longestRest  = 100 * time.Millisecond
	// idleEvery is how often tracks with no records move on, so that the log can be trimmed.
	idleEvery = 10 * time.Second
)

// CatchUp enqueues all that the rules have for the changes so far: the rules of
// one queue or, if its name is empty, of all. It returns the reasons why any of
// them has failed, which List shows too. On a read-only store it does nothing.
func (engine *Engine) CatchUp(ctx context.Context, queue string) (failures []string, err error) {
	_, failures, err = engine.round(ctx, queue, true)
	return failures, err
}

// Run is CatchUp at each change, until ctx ends or the store fails. Any number of
// processes may run it. A rule's failure goes to the store's Notify.
func (engine *Engine) Run(ctx context.Context, queue string) error {
	var retried time.Time
	last := int64(-1)
	for {
		retry := time.Since(retried) >= pause
		start := time.Now()
		reached, _, err := engine.round(ctx, queue, retry)
		// A round costs much the same for one transaction as for a hundred, so under a
		// steady stream of them it leaves most of the time to the writers.
		if last >= 0 && reached-last >= steadyStream {
			sleep.For(ctx, min(8*time.Since(start), longestRest))
		}
		last = reached
		if retry {
			retried = time.Now()
		}
		if err == nil && reached >= 0 {
			err = engine.store.AwaitChanges(ctx, reached)
		} else if err == nil {
			sleep.For(ctx, pause)
		}
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// round runs each track once. It returns a position that all the healthy ones have
// reached, or -1 if there is none to wait for.
func (engine *Engine) round(ctx context.Context, queue string, retry bool) (reached int64, failures []string, err error) {
	engine.mu.Lock()
	defer engine.mu.Unlock()
	reached = -1
	var faults []error
	var ran []*runner
	// A track that has been split or overtaken is read again, with any that are new.
	for over, again := map[int64]bool{}, true; again; {
		tracks, err := engine.tracks(ctx, queue)
		if err != nil {
			return -1, nil, err
		}
		again, failures = false, nil
		for _, t := range tracks {
			if over[t.id] || t.Error != "" && !retry || time.Since(engine.refused[t.id]) < refusedPause {
				if t.Error != "" {
					failures = append(failures, t.Error)
				}
				continue
			}
			r := engine.runners[t.id]
			if r == nil || r.saved.version != t.version {
				r = &runner{Engine: engine}
			}
			position, err := r.run(ctx, t)
			engine.runners[t.id] = r
			if r.hasEdits() {
				delete(engine.runners, t.id)
			}
			if failed, ok := errors.AsType[failure](err); ok {
				over[t.id], err = r.park(ctx, failed)
			}
			switch {
			case errors.Is(err, driver.ErrReadOnly):
				over[t.id], engine.refused[t.id] = true, time.Now()
			case errors.Is(err, errOvertaken):
				again = true
			case err != nil:
				over[t.id], faults = true, append(faults, err)
			default:
				over[t.id] = true
				if reached < 0 || position < reached {
					reached = position
				}
				ran = append(ran, r)
			}
		}
	}
	if err := errors.Join(faults...); err != nil && len(ran) == 0 {
		return -1, failures, err
	} else if err != nil { // the store works, so the other tracks go on
		failures = append(failures, err.Error())
		if err.Error() != engine.told {
			engine.told = err.Error()
			engine.store.Notify("a rule waits, and loses nothing: " + engine.told)
		}
	}
	return reached, failures, engine.tidy(ctx, ran)
}

func (engine *Engine) tracks(ctx context.Context, queue string) (tracks []track, err error) {
	err = engine.store.Read(ctx, func(conn driver.Tx) error {
		if exists, err := conn.Exists(ctx, "cartouche_tracks"); !exists || err != nil {
			return err
		}
		if queue == "" {
			tracks, err = readTracks(ctx, conn, "true")
		} else {
			tracks, err = readTracks(ctx, conn, "exists (select 1 from cartouche_rules where track = id and queue = $1)",
				queue)
		}
		return err
	})
	if layer.IsNoStore(err) || errors.Is(err, driver.ErrReadOnly) || errors.Is(err, layer.ErrNoFeed) {
		return nil, nil
	}
	if err == nil && queue == "" {
		maps.DeleteFunc(engine.runners, func(id int64, _ *runner) bool {
			return !slices.ContainsFunc(tracks, func(t track) bool { return t.id == id })
		})
	}
	return tracks, err
}

// park stores a failure. It reports whether that was of all the track's rules, and
// returns errOvertaken unless the store fails.
func (r *runner) park(ctx context.Context, failed failure) (all bool, err error) {
	r.unload()
	if err := r.load(ctx); err != nil {
		return false, err
	}
	var rules []string
	for _, one := range r.rules {
		if failed.of(one) {
			rules = append(rules, one.Name)
		}
	}
	all = len(rules) == len(r.rules)
	if all && r.saved.Error == failed.Error() {
		return true, errOvertaken
	}
	if err := r.store.Update(ctx,
		func(tx *layer.Tx) error { return r.saved.park(ctx, tx, rules, all, failed.Error()) }); err != nil {
		return false, err
	}
	who := rules[0]
	if len(rules) > 1 {
		who = fmt.Sprintf("%s, with %d more,", who, len(rules)-1)
	}
	r.store.Notify(fmt.Sprintf("rule %s waits, and loses nothing: %v", who, failed))
	return all, errOvertaken
}

// tidy merges tracks that have caught up with another, and moves on those that had
// no records. Neither is needed for a message, so it gives way to other processes.
func (engine *Engine) tidy(ctx context.Context, ran []*runner) error {
	shared := map[string]track{}
	for _, r := range ran {
		t := r.saved
		if other, found := shared[t.Layer]; t.isShared() && t.Done == 0 && found {
			return unlessInTheWay(engine.store.Update(ctx, func(tx *layer.Tx) error { return merge(ctx, tx, other, t) }))
		} else if t.isShared() && t.Done == 0 {
			shared[t.Layer] = t
		}
	}
	idle := slices.DeleteFunc(ran, func(r *runner) bool { return r.at.reader.Position == r.saved.reader.Position })
	if len(idle) == 0 || time.Since(engine.idled) < idleEvery {
		return nil
	}
	engine.idled = time.Now()
	return unlessInTheWay(engine.store.Update(ctx, func(tx *layer.Tx) (err error) {
		for i := 0; i < len(idle) && err == nil; i++ {
			if err = idle[i].saved.claim(ctx, tx.Conn()); err == nil {
				err = tx.Advance(ctx, idle[i].at.reader.Name, idle[i].at.reader.Position)
			}
		}
		return err
	}))
}

func unlessInTheWay(err error) error {
	if errors.Is(err, errOvertaken) || errors.Is(err, driver.ErrReadOnly) {
		return nil
	}
	return err
}
