package nls

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// A vector is one line of testdata/vectors.jsonl, which names its source.
type vector struct {
	Fn, Format, Now string
	Input, Want     any
	NLS             map[string]string
	Trim, Error     bool
}

func (v vector) run() (any, error) {
	var settings []string
	for name, value := range v.NLS {
		settings = append(settings, name+"="+value)
	}
	l, err := Default().With(FromFlag, settings...)
	if err != nil {
		return nil, err
	}
	if now, err := time.Parse(time.DateOnly, v.Now); err == nil {
		l = l.WithClock(func() time.Time { return now })
	}
	text, _ := v.Input.(string)
	switch v.Fn {
	case "to_char_number", "to_char_date":
		got, err := l.ToChar(text, v.Format)
		if v.Trim {
			got = strings.TrimSpace(got)
		}
		return got, err
	case "to_number":
		return l.ToNumber(text, v.Format)
	case "to_date":
		at, err := l.ToDate(text, v.Format)
		return at.Format("2006-01-02T15:04:05"), err
	case "nls_upper":
		return string(l.AppendUpper(nil, []byte(text))), nil
	case "nls_lower":
		return string(l.AppendLower(nil, []byte(text))), nil
	case "nls_initcap":
		return string(l.AppendInitcap(nil, []byte(text))), nil
	}
	var texts []string
	for _, item := range v.Input.([]any) {
		texts = append(texts, item.(string))
	}
	l.Sort(texts)
	return texts, nil
}

func TestVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/vectors.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var v vector
		if err := json.Unmarshal(line, &v); err != nil {
			t.Fatal(err)
		}
		got, err := v.run()
		if (err != nil) != v.Error || err == nil && fmt.Sprintf("%q", got) != fmt.Sprintf("%q", v.Want) {
			t.Errorf("%s(%q, %q) under %v = %q, %v; want %q", v.Fn, v.Input, v.Format, v.NLS, got, err, v.Want)
		}
	}
}
