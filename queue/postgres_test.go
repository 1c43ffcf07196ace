package queue_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"cartouche/queue"

	"github.com/jackc/pgx/v5"
)

func onPostgres(t *testing.T, config queue.Config) (*rig, *pgx.Conn) {
	t.Parallel()
	r := create(t, testenv.Postgres(t), config)
	conn := testenv.Must(pgx.Connect(t.Context(), r.location))
	t.Cleanup(func() { conn.Close(t.Context()) })
	return r, conn
}

func TestALateCommitIsNotPassedOver(t *testing.T) {
	r, _ := onPostgres(t, queue.Config{})
	other := connect(t, r.location)
	slow := other.begin()
	other.send(slow, send{}, queue.Message{Payload: []byte("1")}, queue.Message{Payload: []byte("2"), Delay: time.Microsecond})
	other.put("3", "4", "5")
	r.gives("3", nil, "q", take{})
	r.gives("4", nil, "q", take{})
	r.ok(slow.Commit(t.Context()))
	r.gives("1 2 5", nil, "q", take{Max: 9})
}

func TestACallersOwnTransaction(t *testing.T) {
	r, conn := onPostgres(t, queue.Config{})
	ctx := t.Context()
	tx := testenv.Must(conn.Begin(ctx))
	r.send(queue.Pgx(tx), send{}, plain("1")...)
	r.gives("", nil, "q", take{})
	r.ok(tx.Commit(ctx))

	tx = testenv.Must(conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}))
	r.fails(errorOf(r.qs.Dequeue(ctx, queue.Pgx(tx), "q", take{})), queue.ErrInvalid)
	r.ok(tx.Rollback(ctx))
	tx = testenv.Must(conn.Begin(ctx))
	r.gives("1", queue.Pgx(tx), "q", take{})
	r.ok(tx.Rollback(ctx))
	tx = testenv.Must(conn.Begin(ctx))
	if m := r.gives("1", queue.Pgx(tx), "q", take{Wait: patience})[0]; m.Attempts != 2 {
		t.Errorf("%+v", m)
	}
	r.ok(tx.Commit(ctx))
	r.empties()
}

func TestEnqueueFromSQL(t *testing.T) {
	r, conn := onPostgres(t, queue.Config{Order: queue.ByPriority, Multiple: true, Subscribers: []queue.Subscriber{{Name: "a"}, {Name: "b"}}})
	r.gives("", nil, "q", take{Consumer: "a"})
	id := r.value(`select cartouche_enqueue('q', '{"n":1}', correlation => 'x')`)
	r.value(`select cartouche_enqueue('q', '0', priority => -1), cartouche_enqueue('q', '2', delay => '1 ms', recipients => '{b}')`)
	if m := r.gives(`0 {"n":1}`, nil, "q", take{Consumer: "a", Max: 9})[1]; m.ID.String() != id || m.Correlation != "x" {
		t.Errorf("%+v", m)
	}
	r.gives("2", nil, "q", take{Consumer: "b", Condition: "n is null and priority = 0", Wait: patience})
	r.gives(`0 {"n":1}`, nil, "q", take{Consumer: "b", Max: 9})
	r.empties()
	r.ok(r.qs.Subscribe(t.Context(), nil, "q", queue.Subscriber{Name: "a", Rule: "n > 1"}))
	for name, want := range map[string]string{"q": "rules", "none": "no queue", exceptions: "closed"} {
		if _, err := conn.Exec(t.Context(), "select cartouche_enqueue($1, '1')", name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// More callers than the pool has connections each hold one while they dequeue.
func TestDequeuesDoNotStarveEachOther(t *testing.T) {
	r, _ := onPostgres(t, queue.Config{})
	var open []queue.Tx
	for range 8 {
		r.put("1")
		open = append(open, r.begin())
	}
	for _, tx := range open {
		r.gives("1", tx, "q", take{})
	}
}

func TestAStoreThatCannotBeWritten(t *testing.T) {
	withQueue(t, queue.Config{}, func(r *rig) {
		testenv.NeedDatabase(r, r.location)
		r.send(nil, send{}, queue.Message{Payload: []byte("1"), Delay: time.Microsecond}, queue.Message{Payload: []byte("2"), Expiration: time.Microsecond},
			queue.Message{Payload: []byte("3"), Delay: time.Hour}, queue.Message{Payload: []byte("4")})
		r.store.Close()
		if testenv.IsPostgres(r.location) {
			testenv.SQL(r, r.location, "do $$ begin execute format('alter database %I set default_transaction_read_only = on', current_database()); end $$")
		} else if os.Geteuid() == 0 {
			r.Skip("root can write any file")
		} else {
			r.ok(os.Chmod(r.location, 0o444))
			r.ok(os.Chmod(filepath.Dir(r.location), 0o555))
			defer os.Chmod(filepath.Dir(r.location), 0o755)
		}
		r = connect(r.T, r.location)
		r.gives("1 4", nil, "q", take{Mode: queue.Browse, Max: 9})
		if s := r.stats("q"); s.Ready != 2 || s.Waiting != 1 || s.Expired != 1 {
			r.Errorf("%+v", s)
		}
		if _, err := r.qs.Lease(r.Context(), "q", take{}); err == nil {
			r.Error("a lease was given")
		}
	})
}

// A crash undoes a move that was not yet on the disk, behind what a consumer remembers.
func TestNewConnectionsStartFromTheTop(t *testing.T) {
	r, conn := onPostgres(t, queue.Config{})
	r.put("1", "2")
	r.leases("1", "q", take{})
	r.gives("2", nil, "q", take{Mode: queue.Browse})
	r.ok(errorOf(conn.Exec(t.Context(), `update cartouche_deliveries set state = 0, due = null, lease = null;
		select pg_terminate_backend(pid, 60000) from pg_stat_activity where datname = current_database() and application_name = 'cartouche'`)))
	r.gives("1 2", nil, "q", take{Max: 9})
}

func TestATransactionDequeuesBehindAPoolOfOne(t *testing.T) {
	t.Parallel()
	r := create(t, testenv.Pooled(t, testenv.Postgres(t)), queue.Config{})
	r.send(nil, send{}, queue.Message{Payload: []byte("1"), Delay: time.Microsecond})
	tx := r.begin()
	r.gives("1", tx, "q", take{})
	tx.Close()
	tx = r.begin()
	r.gives("1", tx, "q", take{})
	r.ok(tx.Commit(t.Context()))
	r.empties()
}
