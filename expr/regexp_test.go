package expr

import (
	"strings"
	"testing"
)

func TestOracleTextFunctions(t *testing.T) {
	for text, want := range map[string]string{
		`regexp_replace('a1b22', '[[:digit:]]+')`:                   "ab",
		`regexp_replace('a1b22', '\d', '')`:                         "ab",
		`regexp_replace('Doe, Jo', '(\w+), (\w+)', '\2 \1\\$1\')`:   `Jo Doe\$1\`,
		`regexp_replace('éaAaa', 'a', '-', 3, 2, 'i')`:              "éaA-a",
		`regexp_replace(null, 'a', 'b')`:                            "",
		`regexp_substr('x,y,z', '[^,]+', 1, 2)`:                     "y",
		`regexp_substr('k=v', '(.)=(.)', 1, 1, null, 2)`:            "v",
		`nvl(regexp_substr('x', 'y'), 'none')`:                      "none",
		`regexp_count('banana', 'an', 3)`:                           "1",
		`case when regexp_like('AB', '^ab$', 'i') then 'match' end`: "match",
		`ascii('é') || ' ' || lengthb('é')`:                         "233 2",
		`regexp_like('a', '(a)\1')`:                                 "error: invalid escape",
		`regexp_like('a', 'a', 'q')`:                                "error: the letters",
		`regexp_substr('a', 'a', 0)`:                                "error: at least 1",
	} {
		e, err := Compile(text, Scope{Dialect: Oracle})
		if reason, fails := strings.CutPrefix(want, "error: "); fails || err != nil {
			if err == nil || !fails || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s: got the error %v, want %s", text, err, want)
			}
			continue
		}
		value, err := e.NewEvaluator().EvalRows(nil, 1)
		if got := string(value.AppendText(nil, 0)); got != want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}
