package queue_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/queue"
)

const (
	reading = `{"speed": 12.5, "Name": "a\u00e9", "at": "2026-05-01T10:00:00Z", "day": "2026-05-01", "tags": ["x", "y"], "engine": {"on": true}, "gone": null,
		"odd name": 1, "priority": 7, "big": 12345678901234567890123, "where": {"type": "Point", "coordinates": [3, 4]}, "wkt": "POINT(1 1)"}`
	tree   = `{"type":"Feature","id":5,"properties":{"type":"oak","height":20},"geometry":{"type":"Point","coordinates":[10,50]}}`
	moving = `{"scn":3,"layer":"ships","operation":"update","gid":5,"event":"enter",
		"old":{"type":"Feature","properties":{"knots":3},"geometry":{"type":"Point","coordinates":[0,0]}},
		"new":{"type":"Feature","properties":{"knots":9},"geometry":{"type":"Point","coordinates":[30,40]}}}`
	sunk = `{"layer":"ships","operation":"delete","new":null,"old":{"type":"Feature","properties":{"knots":3},"geometry":null}}`
)

func holding(t *testing.T, kind queue.Kind, payloads ...string) *rig {
	r := create(t, filepath.Join(t.TempDir(), "q.db"), queue.Config{Payload: kind})
	r.put(payloads...)
	return r
}

func TestRules(t *testing.T) {
	for _, c := range []struct {
		kind         queue.Kind
		payload      string
		pass, refuse []string
	}{
		{queue.JSON, reading, []string{"speed > 12", "name = 'aé'", "at > timestamp('2026-01-01T00:00:00Z')", "at < now()", "at < sysdate + 36500", "day = date('2026-05-01')", "tags.1 = 'y'",
			"engine.on", `"odd name" = 1`, "gone is null and missing is null", "missing > 1 or speed > 1", "name > 5 or speed > 1", "priority = 7 and header.priority = 0",
			"tab.user_data.speed = 12.5 and tab.priority = 0", `s_intersects("where", bbox(0, 0, 5, 5))`, "enqueued > at", "true"},
			[]string{"missing = 1", "not (missing = 1)", "name > 5", "speed = 'x'", "speed / 0 > 1", "s_intersects(geometry, point(1 1))", "s_intersects(speed, point(1 1))"}},
		{queue.JSON, "[1]", []string{"x is null"}, []string{"x = 1"}},
		{queue.Raw, "\xff", []string{"priority = 0"}, []string{"x = 1"}},
		{queue.Feature, tree, []string{"type = 'oak' and height >= 20 and id = 5 and sdo_gid = 5", "s_within(geometry, polygon((9 49, 11 49, 11 51, 9 51, 9 49)))",
			"distance(geometry, point(10 50.01)) between 1100 and 1120"}, []string{"s_intersects(geometry, bbox(0, 0, 1, 1))"}},
		{queue.Change, moving, []string{"operation = 'update' and event = 'enter'", "new.knots > old.knots and knots = 9", "distance(old.geometry, new.geometry) = 50",
			"s_intersects(geometry, point(30 40))"}, []string{"old.knots = 9"}},
		{queue.Change, sunk, []string{"knots = 3 and new.knots is null"}, []string{"s_intersects(geometry, point(0 0))"}},
	} {
		r := holding(t, c.kind, c.payload)
		for i, rule := range append(c.pass, c.refuse...) {
			got, err := r.qs.Dequeue(t.Context(), nil, "q", take{Mode: queue.Browse, Condition: rule})
			if err != nil || len(got) == 1 != (i < len(c.pass)) {
				t.Errorf("%s: %d messages, %v", rule, len(got), err)
			}
		}
	}
}

func TestRuleOnMixedTypes(t *testing.T) {
	r := holding(t, queue.JSON, `{"n":2}`, `{"n":"2"}`, `{"n":2.5}`, `{}`, `{"n":[2]}`, `{"n":0}`, `{"n":9007199254740993}`)
	r.gives(`{"n":9007199254740993}`, nil, "q", take{Mode: queue.Browse, Max: 9, Condition: "n > 9007199254740992"})
	r.gives(`{"n":2} {"n":2.5} {"n":9007199254740993}`, nil, "q", take{Max: 9, Condition: "n > 1"})
}

func TestTransformations(t *testing.T) {
	for _, c := range []struct {
		kind                queue.Kind
		payload, list, want string
	}{
		{queue.JSON, reading, `name as who, speed * 2 as twice, big, engine, missing, "odd name", 1 as one, speed / 0 as bad`,
			`{"who":"a\u00e9","twice":25.0,"big":12345678901234567890123,"engine":{"on": true},"missing":null,"odd name":1,"one":1,"bad":null}`},
		{queue.JSON, `{"a":1,"b":"x"}`, "*, upper(b) as b, priority", `{"a":1,"b":"X","priority":0}`},
		{queue.Feature, tree, "height + 1 as h", `{"type":"Feature","id":5,"properties":{"h":21},"geometry":{"type":"Point","coordinates":[10,50]}}`},
		{queue.Feature, tree, "*, point(1 2) as geometry", `{"type":"Feature","id":5,"properties":{"type":"oak","height":20},"geometry":{"type":"Point","coordinates":[1,2]}}`},
		{queue.Change, moving, "gid, new.knots - old.knots as gain", `{"gid":5,"gain":6}`},
	} {
		holding(t, c.kind, c.payload).gives(c.want, nil, "q", take{Transform: c.list})
	}
	r := holding(t, queue.JSON)
	r.send(nil, send{Transform: "a as b"}, plain(`{"a":1}`)...)
	r.gives(`{"b":1}`, nil, "q", take{})
}

func TestPayloadKinds(t *testing.T) {
	for kind, payloads := range map[queue.Kind][]string{
		queue.Feature: {"1", "{}", `{"type":"Point","coordinates":[1,2]}`, `{"type":"Feature","geometry":{"type":"Point"}}`, `{"type":"Feature","geometry":null,"properties":3}`},
		queue.Change:  {"null", tree},
	} {
		r := holding(t, kind)
		for _, payload := range payloads {
			r.fails(r.qs.Check(t.Context(), "q", plain(payload), send{}), queue.ErrInvalid)
		}
	}
}

func TestWhatACallComputesIsBounded(t *testing.T) {
	r := holding(t, queue.JSON, `{"n":400}`, `{"n":500}`, `{"n":600}`)
	r.qs.MaxComputed = 1000
	r.gives(`{"n":500} {"n":600}`, nil, "q", take{Mode: queue.Browse, Max: 9, Condition: "lpad('x', n, 'x') > lpad('x', 1, 'x') and n > 400"})
	for _, o := range []take{
		{Condition: "lpad('x', n * 10, 'x') = 'x'"},
		{Transform: "lpad('x', n, 'x') as a"},
		{Transform: "n as " + strings.Repeat("a", 400)},
	} {
		o.Max = 9
		if _, err := r.qs.Dequeue(t.Context(), nil, "q", o); !errors.Is(err, queue.ErrTooLarge) {
			t.Errorf("%.40s: %v", o.Condition+o.Transform, err)
		}
	}
	r.gives(`{"n":400} {"n":500}`, nil, "q", take{Max: 9, MaxBytes: 20})
}
