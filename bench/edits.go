package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	stores "cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/queue"
	"cartouche/stream/rules"
)

const editClients = 16

// An editRequest moves some vehicles, and says how many.
type editRequest func(next func() (vehicle int, geometry string)) (method, path, body string, edits int)

func patchRequest(next func() (int, string)) (string, string, string, int) {
	vehicle, geometry := next()
	return http.MethodPatch, fmt.Sprint("/collections/vehicles/items/", vehicle+1), `{"geometry":` + geometry + "}", 1
}

func upsertRequest(next func() (int, string)) (string, string, string, int) {
	vehicle, geometry := next()
	body := fmt.Sprintf(`{"type":"Feature","properties":{"plate":"V-%d"},"geometry":%s}`, vehicle+1, geometry)
	return http.MethodPost, "/collections/vehicles/items?upsert=plate", body, 1
}

func transactionRequest(next func() (int, string)) (string, string, string, int) {
	edits := make([]string, 100)
	for i := range edits {
		vehicle, geometry := next()
		edits[i] = fmt.Sprintf(`{"action":"update","collection":"vehicles","id":%d,"feature":{"geometry":%s}}`, vehicle+1, geometry)
	}
	return http.MethodPost, "/transactions", `{"edits":[` + strings.Join(edits, ",") + "]}", len(edits)
}

// editsSuite sets edits over HTTP against pgbench's UPDATE of the same rows.
func editsSuite(b *bench) error {
	if b.prepare || b.cluster == nil {
		return nil
	}
	t := table{title: "Single edits, from 16 clients", columns: []string{"Row", "Edits a second", "Of pgbench's", "Median", "99th percentile"}}
	var rival float64
	for _, row := range []struct {
		name    string
		request editRequest
		keyed   bool
	}{{"`PATCH`", patchRequest, false}, {"upsert by key", upsertRequest, false},
		{"upsert with `Idempotency-Key`", upsertRequest, true}, {"transactions of 100", transactionRequest, false}} {
		if !b.only.MatchString("edits: " + row.name) {
			continue
		}
		if rival == 0 {
			rates, err := b.pgbenchRates()
			if rival = rates[0]; err != nil {
				return err
			}
			t.add("pgbench, on the layer", fmt.Sprintf("%.0f", rival), "100 %")
			t.add("pgbench, on a copy with no trigger", fmt.Sprintf("%.0f", rates[1]), fmt.Sprintf("%.0f %%", 100*rates[1]/rival))
		}
		rate, times, err := b.editRate(row.request, row.keyed)
		if err != nil {
			b.fault("edits: "+row.name, err)
			t.add(row.name, "**failed**")
			continue
		}
		t.add(row.name, fmt.Sprintf("%.0f", rate), fmt.Sprintf("%.0f %%", 100*rate/rival), timeText(times[len(times)/2]), timeText(times[len(times)*99/100]))
	}
	return nil
}

// fleet makes a new store of vehicles that a layer of fences watches. Close its store when done.
func (b *bench) fleet() (f *fenceTrial, err error) {
	f = &fenceTrial{bench: b, where: store{b.cluster.url("edits"), b.scratch("edit-packs")}, rng: rand.New(rand.NewPCG(b.seed, 1))}
	if err := b.freshDatabase("edits")(); err != nil {
		return nil, err
	}
	if f.store, err = stores.Open(f.where.location, stores.Options{Cache: f.where.packs}); err != nil {
		return nil, err
	}
	f.queues = queue.Open(f.store)
	f.rules = rules.Open(f.store, f.queues)
	err = inOrder(func() error { return f.load("vehicles", vehicleCount, f.place) },
		b.sql("edits", "alter table vehicles add plate text generated always as ('V-' || sdo_gid::text) stored",
			"alter table vehicles alter plate drop expression", "create unique index on vehicles (plate)",
			"create table plain (like vehicles_sdogeom including indexes)", "insert into plain select * from vehicles_sdogeom"),
		func() error { return f.fence("layer") }, b.sql("edits", "vacuum analyze", "checkpoint"))()
	if err != nil {
		f.store.Close()
	}
	return f, err
}

// pgbenchRates returns the rates on the layer and on a plain table. No server runs beside it.
func (b *bench) pgbenchRates() (rates [2]float64, err error) {
	f, err := b.fleet()
	if err != nil {
		return rates, err
	}
	f.store.Close()
	for i, table := range []string{"vehicles_sdogeom", "plain"} {
		script := fmt.Sprintf("\\set id random(1, %d)\n\\set x random(4000000, 5000000) / 1e6\n\\set y random(52000000, 53000000) / 1e6\n"+
			"update %s set sdo_x1 = :x, sdo_y1 = :y where sdo_gid = :id;\n", vehicleCount, table)
		if err := os.WriteFile(b.scratch("edits.sql"), []byte(script), 0o644); err != nil {
			return rates, err
		}
		printed, err := output(b.ctx, "pgbench", "-n", "-j", "2", "-c", strconv.Itoa(editClients),
			"-T", fmt.Sprintf("%.0f", max(1, b.duration.Seconds())), "-f", b.scratch("edits.sql"), f.where.location)
		_, rate, _ := strings.Cut(regexp.MustCompile(`tps = [\d.]+`).FindString(printed), "= ")
		if err == nil {
			rates[i], err = strconv.ParseFloat(rate, 64)
		}
		if err != nil {
			return rates, err
		}
	}
	return rates, nil
}

// editRate returns the edits a second, until the last has its event, and the requests' times in order.
func (b *bench) editRate(request editRequest, keyed bool) (rate float64, times []time.Duration, err error) {
	f, err := b.fleet()
	if err != nil {
		return 0, nil, err
	}
	defer f.store.Close()
	token, err := auth.Issue(b.ctx, f.store, auth.Token{Name: "fleet", Rights: auth.Rights{Write: []string{"vehicles"}}})
	if err != nil {
		return 0, nil, err
	}
	server, err := b.serve(f.where)
	if err != nil {
		return 0, nil, err
	}
	defer server.stop()
	var clients sync.WaitGroup
	var lock sync.Mutex
	edits, began := 0, time.Now()
	for client := range editClients {
		clients.Go(func() {
			// A client has vehicles of its own, and takes them in turn.
			driver, vehicle := fenceTrial{rng: rand.New(rand.NewPCG(b.seed, uint64(2+client)))}, client
			next := func() (int, string) {
				vehicle = (vehicle + 97*editClients) % vehicleCount
				p := driver.place(vehicle).XY[0]
				return vehicle, fmt.Sprintf(`{"type":"Point","coordinates":[%v,%v]}`, p.X, p.Y)
			}
			for failed := false; !failed && time.Since(began) < b.duration; {
				method, path, body, n := request(next)
				header, sent := http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}, time.Now()
				if keyed {
					header.Set("Idempotency-Key", fmt.Sprint(driver.rng.Uint64()))
				}
				failure := server.send(method, path, body, header)
				lock.Lock()
				times, edits, err = append(times, time.Since(sent)), edits+n, cmp.Or(err, failure)
				failed = err != nil
				lock.Unlock()
			}
		})
	}
	if clients.Wait(); err != nil {
		return 0, nil, err
	}
	if err := f.awaitEvents(edits); err != nil {
		return 0, nil, err
	}
	slices.Sort(times)
	return float64(edits) / time.Since(began).Seconds(), times, nil
}

// awaitEvents returns once the server has enqueued exactly so many.
func (f *fenceTrial) awaitEvents(n int) error {
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		count, err := output(f.ctx, f.cluster.psql("edits", "select count(*) from cartouche_deliveries where queue = 'events'")...)
		if count == strconv.Itoa(n) || err != nil {
			return err
		}
		if time.Since(start) > f.timeout {
			return fmt.Errorf("%d edits gave %s events", n, count)
		}
	}
}

func (s *server) send(method, path, body string, header http.Header) error {
	request, err := http.NewRequest(method, "http://"+s.address+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer bytes.Buffer
	if _, err = io.Copy(&answer, response.Body); response.StatusCode/100 != 2 {
		err = errors.Join(err, fmt.Errorf("%s: %s: %.200s", path, response.Status, &answer))
	}
	return err
}
