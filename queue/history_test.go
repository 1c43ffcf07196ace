package queue_test

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/queue"
)

// The history checker. A producer writes each message's number to the table sent in the
// transaction that enqueues it, and a consumer writes it to the table effects in the one that
// consumes it. So the tables say what committed, even where a crash hid that from the client.
//
// CARTOUCHE_SEED and CARTOUCHE_ROUNDS make other and longer histories.

func TestHistoryOnPostgres(t *testing.T) {
	t.Parallel()
	cluster := testenv.NewCluster(t, "max_connections=200")
	checkHistory(t, cluster.URL, func() error { return cmp.Or(cluster.Crash(), cluster.Start()) })
}

func TestHistoryOnSQLite(t *testing.T) {
	t.Parallel()
	checkHistory(t, filepath.Join(t.TempDir(), "history.db"), nil)
}

var subscribers = []queue.Subscriber{{Name: "all"}, {Name: "even", Rule: "n % 2 = 0"}, {Name: "third", Rule: "n % 3 = 0"}}

// A message's number decides its fate.
func hasRecipient(n int) bool { return n%11 == 0 }
func isPoison(n int) bool     { return n%101 == 0 }

func wants(subscriber string, n int) bool {
	if hasRecipient(n) {
		return subscriber == "third"
	}
	return subscriber == "all" || subscriber == "even" && n%2 == 0 || subscriber == "third" && n%3 == 0
}

func numberOf(m queue.Message) int {
	return testenv.Must(strconv.Atoi(strings.Trim(string(m.Payload), `{"n:}`)))
}

type history struct {
	*rig
	numbers, commits atomic.Int64
	// By number: what was surely committed or rolled back, and what any consumer saw.
	committed, rolledBack, seen sync.Map
	// crashing excuses errors.
	crashing atomic.Int64
}

func setting(name string, byDefault int) int {
	n, _ := strconv.Atoi(os.Getenv(name))
	return cmp.Or(n, byDefault)
}

func checkHistory(t *testing.T, location string, restart func() error) {
	const producers = 4
	seed, rounds := uint64(setting("CARTOUCHE_SEED", 1)), setting("CARTOUCHE_ROUNDS", 40)
	h := &history{rig: create(t, location, queue.Config{Multiple: true, Order: queue.ByPriority, MaxAttempts: 4, RetryDelay: time.Millisecond, Subscribers: subscribers})}
	testenv.SQL(t, location, "create table sent (n bigint); create table effects (consumer text, n bigint)")
	ctx, stop := context.WithCancel(t.Context())
	var producing, consuming sync.WaitGroup
	defer consuming.Wait()
	defer stop()
	var faultsOver atomic.Bool
	for p := range uint64(producers) {
		r, random := connect(t, location), rand.New(rand.NewPCG(seed, p))
		producing.Go(func() {
			for round := 0; ctx.Err() == nil && (round < rounds || !faultsOver.Load()); round++ {
				h.excuse(ctx, func() error { return h.produce(ctx, r, random) })
				if round > rounds {
					time.Sleep(moment)
				}
			}
		})
	}
	for c := range uint64(2 * len(subscribers)) {
		r, random := connect(t, location), rand.New(rand.NewPCG(seed, 100+c))
		consuming.Go(func() {
			for ctx.Err() == nil {
				h.excuse(ctx, func() error { return h.consume(ctx, r, random, subscribers[c/2].Name) })
			}
		})
	}
	for i := range 6 {
		h.killConsumer(subscribers[i%3].Name, i%2 == 0)
		if i == 2 && restart != nil {
			testenv.Eventually(t, "half of the work", func() bool { return h.commits.Load() > int64(rounds) })
			h.crashing.Add(1)
			h.ok(restart())
			h.crashing.Add(1)
			before := h.commits.Load()
			testenv.Eventually(t, "work after the restart", func() bool { return h.commits.Load() > before+20 })
		}
	}
	faultsOver.Store(true)
	producing.Wait()
	for open := int64(math.MaxInt64); open > 0; time.Sleep(5 * moment) {
		before := open
		testenv.Eventually(t, fmt.Sprint("fewer than ", open, " messages are left"), func() bool {
			s := h.stats("q")
			open = s.Ready + s.Waiting + s.Leased + s.Expired
			return open < before
		})
	}
	stop()
	consuming.Wait()
	h.judge()
}

// excuse runs a step, whose only errors may be a lost lease and what a crash explains.
func (h *history) excuse(ctx context.Context, step func() error) {
	before := h.crashing.Load()
	if err := step(); err != nil && ctx.Err() == nil && !errors.Is(err, queue.ErrLeaseLost) {
		if before%2 == 0 && before == h.crashing.Load() {
			h.Error(err)
		}
		time.Sleep(moment)
	}
}

func (h *history) produce(ctx context.Context, r *rig, random *rand.Rand) error {
	tx, err := r.store.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Close()
	var numbers []int
	for range 1 + random.IntN(2) {
		var messages []queue.Message
		for range 1 + random.IntN(8) {
			n := int(h.numbers.Add(1))
			m := queue.Message{Payload: fmt.Appendf(nil, `{"n":%d}`, n), Priority: random.IntN(3)}
			switch pause := time.Duration(1+random.IntN(30)) * time.Millisecond; random.IntN(12) {
			case 0, 1:
				m.Delay = pause
			case 2:
				m.Expiration = pause
			}
			if hasRecipient(n) {
				m.Recipients = []string{"third"}
			}
			messages, numbers = append(messages, m), append(numbers, n)
		}
		if _, err := r.qs.Enqueue(ctx, tx, "q", messages, send{}); err != nil {
			return err
		}
	}
	if err := tx.Conn().Exec(ctx, "insert into sent values "+driver.List(numbers, func(n int) string { return fmt.Sprintf("(%d)", n) })); err != nil {
		return err
	}
	if random.IntN(3) == 0 { // so that later transactions commit first
		time.Sleep(time.Duration(random.IntN(25)) * time.Millisecond)
	}
	outcome := &h.rolledBack
	if random.IntN(5) > 0 {
		if err := tx.Commit(ctx); err != nil {
			return err
		}
		outcome = &h.committed
		h.commits.Add(1)
	}
	for _, n := range numbers {
		outcome.Store(n, true)
	}
	return nil
}

// takeAndWrite takes messages, by a lease or within the transaction, and writes their effects.
func takeAndWrite(ctx context.Context, qs *queue.Queues, store *layer.Store, o take, leased bool) (tx *layer.Tx, messages []queue.Message, err error) {
	if leased {
		o.Wait = moment
		messages, err = qs.Lease(ctx, "q", o)
	} else {
		_, err = qs.Listen(ctx, moment, queue.Source{Queue: "q", Consumer: o.Consumer})
	}
	if err != nil || leased && len(messages) == 0 {
		return nil, nil, err
	}
	if tx, err = store.Begin(ctx); err != nil {
		return nil, nil, err
	}
	if !leased {
		messages, err = qs.Dequeue(ctx, tx, "q", o)
	}
	for i := 0; i < len(messages) && err == nil; i++ {
		err = tx.Conn().Exec(ctx, "insert into effects values ($1, $2)", o.Consumer, int64(numberOf(messages[i])))
	}
	if err != nil || len(messages) == 0 {
		tx.Close()
		return nil, nil, err
	}
	return tx, messages, nil
}

func (h *history) consume(ctx context.Context, r *rig, random *rand.Rand, name string) error {
	o, leased := take{Consumer: name, Max: 1 + random.IntN(6), Lease: time.Second}, random.IntN(2) == 0
	dawdles := leased && random.IntN(8) == 0
	if dawdles {
		o.Lease = 5 * time.Millisecond
	}
	if random.IntN(10) == 0 {
		o.Condition = "n % 5 < 3"
	}
	tx, messages, err := takeAndWrite(ctx, r.qs, r.store, o, leased)
	if tx == nil {
		return err
	}
	defer tx.Close()
	fails := random.IntN(10) == 0
	for _, m := range messages {
		h.seen.Store(numberOf(m), true)
		fails = fails || isPoison(numberOf(m))
	}
	if dawdles {
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
	}
	if fails {
		tx.Close()
		if leased {
			return r.qs.Nack(ctx, nil, "q", queue.NackOptions{}, receipts(messages)...)
		}
		return nil
	}
	if leased {
		if err := r.qs.Ack(ctx, tx, "q", receipts(messages)...); err != nil {
			return err
		}
	}
	return tx.Commit(ctx)
}

// victim is a process that takes messages, says so, and waits to be killed.
func victim(location, consumer string, leased bool) {
	store := testenv.Must(layer.Open(location, layer.Options{}))
	for qs := queue.Open(store); ; {
		tx, _, err := takeAndWrite(context.Background(), qs, store, take{Consumer: consumer, Max: 3, Lease: 300 * time.Millisecond}, leased)
		if tx != nil || err != nil {
			fmt.Println("holding", err)
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}
	}
}

func (h *history) killConsumer(name string, leased bool) {
	process := exec.Command(testenv.Must(os.Executable()), h.location, name, strconv.FormatBool(leased))
	process.Env = append(os.Environ(), "CARTOUCHE_TEST_AS_VICTIM=1")
	output, input := testenv.Must(process.StdoutPipe()), testenv.Must(process.StdinPipe())
	defer input.Close()
	h.ok(process.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	_ = process.Process.Kill()
	_ = process.Wait()
	if line != "holding <nil>\n" {
		h.Errorf("the consumer said %q", line)
	}
}

func (h *history) judge() {
	type copyOf struct {
		consumer string
		n        int
	}
	sent, ends := map[int]bool{}, map[copyOf]int{}
	for _, row := range testenv.SQL(h, h.location, "select n from sent") {
		sent[testenv.Must(strconv.Atoi(row[0]))] = true
	}
	effects := testenv.SQL(h, h.location, "select consumer, n from effects")
	for _, row := range effects {
		ends[copyOf{row[0], testenv.Must(strconv.Atoi(row[1]))}]++
	}
	failed := testenv.Must(h.qs.Dequeue(h.Context(), nil, exceptions, take{Max: queue.MaxBatch}))
	for _, m := range failed {
		ends[copyOf{m.Consumer, numberOf(m)}]++
		if m.Reason != "it expired" && m.Attempts <= 4 {
			h.Errorf("given up too soon: %+v", m)
		}
	}
	for n := 1; n <= int(h.numbers.Load()); n++ {
		_, committed := h.committed.Load(n)
		_, rolledBack := h.rolledBack.Load(n)
		if _, seen := h.seen.Load(n); committed && !sent[n] || rolledBack && sent[n] || seen && !sent[n] {
			h.Errorf("message %d: committed %t, rolled back %t, seen %t, in the table %t", n, committed, rolledBack, seen, sent[n])
		}
		for _, s := range subscribers {
			if got, wanted := ends[copyOf{s.Name, n}], sent[n] && wants(s.Name, n); wanted && got != 1 || !wanted && got != 0 {
				h.Errorf("message %d came to an end %d times for %s; wanted: %t", n, got, s.Name, wanted)
			}
		}
	}
	h.Logf("%d messages, %d committed, %d consumptions, %d exceptions", h.numbers.Load(), len(sent), len(effects), len(failed))
	if len(failed) == 0 || len(effects) < len(failed) || len(sent) == int(h.numbers.Load()) {
		h.Error("the history lacks consumptions, exceptions or rollbacks")
	}
	h.stats(exceptions)
	h.empties()
}
