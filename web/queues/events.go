package queues

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"cartouche/internal/retry"
	"cartouche/queue"
	"cartouche/web/internal/httpx"
)

const (
	defaultWindow = 16
	// windowCheck is how soon a full window asks the store which of its leases have
	// ended, by lapsing or through another server.
	windowCheck = 250 * time.Millisecond
)

// window is the messages of a stream that await acknowledgement. Without a limit
// on them a slow client would lease the whole queue, and use up its attempts.
type window struct {
	open    []queue.Message
	changed chan struct{}
}

// settled tells the streams of leases that have ended here.
func (a *API) settled(receipts []queue.Receipt) {
	for _, receipt := range receipts {
		if found, ok := a.awaited.LoadAndDelete(receipt); ok {
			select {
			case found.(*window).changed <- struct{}{}:
			default:
			}
		}
	}
}

// room waits until the window has fewer than size messages, and returns how many fewer.
func (a *API) room(ctx context.Context, name string, win *window, size int) (int, error) {
	backoff := retry.Backoff{First: windowCheck, Longest: 8 * windowCheck}
	for pause := backoff.Next(); ; {
		win.open = slices.DeleteFunc(win.open, func(m queue.Message) bool {
			_, awaited := a.awaited.Load(m.Receipt)
			return !awaited
		})
		if len(win.open) < size {
			return size - len(win.open), nil
		}
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-win.changed:
			continue
		case <-time.After(pause):
			pause = backoff.Next()
		}
		// The oldest end first, so a few that have not are enough to stop at.
		for i, held := 0, 0; i < len(win.open) && held < defaultWindow; i++ {
			m := win.open[i]
			copies, err := a.queues.History(ctx, name, m.ID, queue.MaxConsumers)
			if err != nil {
				return 0, err
			}
			if slices.ContainsFunc(copies, func(c queue.Message) bool {
				return c.State == queue.Leased && c.Consumer == m.Consumer && c.Attempts == m.Attempts
			}) {
				held++
			} else {
				a.awaited.Delete(m.Receipt)
			}
		}
	}
}

// events sends messages as server-sent events, until the client goes.
func (a *API) events(w http.ResponseWriter, r *http.Request, name string) (err error) {
	q, err := a.readingOf(r, name, defaultWindow, "remove", "browse")
	if err != nil {
		return err
	}
	browsing := q.mode == "browse"
	if _, _, remembered := r.BasicAuth(); remembered && !browsing {
		// A browser would add it to any site's request, and a GET passes the check of origins.
		return httpx.Errorf(http.StatusForbidden,
			"a stream that takes messages needs its token as a bearer's or as access_token, and not as a password")
	} else if q.Wait != 0 || q.ID != (queue.ID{}) {
		return httpx.Errorf(http.StatusBadRequest, "a stream takes neither wait nor id")
	} else if r.Method == http.MethodHead {
		w.Header().Set("Content-Type", httpx.EventStream)
		return nil
	}
	if last := r.Header.Get("Last-Event-ID"); browsing && last != "" {
		q.After = last
	}
	wait, err := httpx.StartWait(w, r)
	if err != nil {
		return err
	}
	defer wait.Close(&err)
	win, size := &window{changed: make(chan struct{}, 1)}, q.Max
	defer func() {
		for _, m := range win.open {
			a.awaited.Delete(m.Receipt)
		}
	}()
	// The first fetch comes before the answer begins, so that a wrong request gets its status.
	for patience := time.Duration(0); ; patience = queue.Forever {
		messages, err := a.fetch(wait, q, patience)
		if err != nil {
			return explain(err, name)
		}
		if err = wait.Err(); err == nil && patience == 0 {
			err = wait.Stream()
		}
		for i := 0; i < len(messages) && err == nil; i++ {
			m, id := messages[i], ""
			if browsing {
				id, q.After = m.Cursor, m.Cursor
			} else if !q.auto {
				a.awaited.Store(m.Receipt, win)
				win.open = append(win.open,
					queue.Message{ID: m.ID, Consumer: m.Consumer, Attempts: m.Attempts, Receipt: m.Receipt})
			}
			var data []byte
			if data, err = json.Marshal(q.shown(m)); err == nil {
				wait.Event("", id, data)
			}
		}
		if err == nil {
			err = wait.Flush()
		}
		if failure := a.conclude(wait, q, messages, err == nil); err == nil {
			err = failure
		}
		if err == nil {
			q.Max, err = a.room(wait, name, win, size)
		}
		if err != nil {
			return explain(err, name)
		}
	}
}
