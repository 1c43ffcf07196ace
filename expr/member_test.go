package expr

import (
	"bytes"
	"strings"
	"testing"

	"cartouche/sdo"
)

func nestedSample() (Scope, *sdo.Batch) {
	schema := sdo.Schema{Fields: []sdo.Field{{Name: "left.v", Type: sdo.JSON}, {Name: "v", Type: sdo.JSON}, {Name: "v.own"}}}
	b := sdo.NewBatch(schema.Fields)
	for _, json := range []string{
		`{"name":"caf\u00e9","Name":"other","n":9,"most":10,"id":9007199254740993,"open":true,"day":"2024-01-31","list":[{"a b":1},2]}`,
		` { "NAME" : "bar", "n": 10, "most": 9.5, "id": 9007199254740992, "open": false, "day": null, "list": [] } `, `"n"`,
	} {
		for i := range b.Columns {
			b.Columns[i].AppendString(json)
		}
	}
	return SchemaScope(schema), b
}

func TestMembers(t *testing.T) {
	scope, b := nestedSample()
	expectValues(t, scope, b, `
		v.name → café|bar|~
		left.v.list.0."a b" → 1|~|~
		v->'name' → "caf\u00e9"|~|~
		v->'list'->0->>'a b' → 1|~|~
		v->'list'->-1 → 2|~|~
		v->'list'->>-3 → ~
		v->'day' → "2024-01-31"|null|~
		v->>'day' is null → false|true|true
		v.n > 9 → false|true|~
		v->>'n' = '9' and v->>'n' = 9 → true|false|~
		v.n * 2 + v->>'most'::real → 28|29.5|~
		v.n < v.most → true|false|~
		v.n::text < v.most::text → false|true|~
		v.id = 9007199254740993 → true|false|~
		v.open and v.day > date '2024-01-01' → true|false|~
		v.name in ('bar', 'x') → false|true|~
		length(v.own) > 2 → true
		greatest(v.n, 9.5) → 9.5|10|9.5`)
	for text, want := range map[string]string{"greatest(v.n, v.most)": "v.n::real", "1 -> 'a'": "no members", "v -> 1.5": "text or an integer", "w.n": "w.n"} {
		if _, err := Compile(text, scope); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestMembersSortByValue(t *testing.T) {
	scope, b := nestedSample()
	for list, want := range map[string]int{"v.n": -1, "v.n desc": 1, "v.name": 1, "v->>'n'": 1} {
		key, err := CompileSort(list, scope)
		if err != nil {
			t.Fatal(err)
		}
		keys, err := key.NewEvaluator().Eval(b)
		if err != nil || bytes.Compare(keys.BytesAt(0), keys.BytesAt(1)) != want || bytes.Compare(keys.BytesAt(1), keys.BytesAt(2)) >= 0 {
			t.Errorf("%s: the keys are %q, %v", list, keys.Bytes, err)
		}
	}
}
