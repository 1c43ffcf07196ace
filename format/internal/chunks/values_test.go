package chunks

import (
	"strings"
	"testing"
	"time"

	"cartouche/sdo"
)

func TestParseTime(t *testing.T) {
	for text, want := range map[string]string{
		"2020-02-29":                    "date 2020-02-29T00:00:00Z",
		"2020/02/29 12:34":              "timestamp 2020-02-29T12:34:00Z",
		"1960-01-01T00:00:01.250000000": "timestamp 1960-01-01T00:00:01.25Z",
		"2020-01-01T00:00:00-0330":      "timestamptz 2020-01-01T03:30:00Z",
		"2020-01-01 00:00:00+01":        "timestamptz 2019-12-31T23:00:00Z",
		"2021-02-29":                    "text", "2020-00-10": "text", "2020-01-00": "text", "2020": "text", "": "text",
		"2020-01-01T24:00": "text", "2020-01-01T00:00:00.0000001": "text", "2020-01-01x": "text",
	} {
		v, kind := ParseTime([]byte(text))
		if got := kind.String() + " " + time.UnixMicro(v).UTC().Format(time.RFC3339Nano); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	f.Add("2020-02-29T12:34:56.789+05:30")
	f.Fuzz(func(t *testing.T, text string) {
		v, kind := ParseTime([]byte(text))
		if want, err := time.Parse(time.RFC3339Nano, text); err == nil && kind == sdo.Instant && v != want.UnixMicro() {
			t.Errorf("%q is %d, want %d", text, v, want.UnixMicro())
		}
	})
}
