package main

import "testing"

func TestParseMemory(t *testing.T) {
	for text, want := range map[string]int64{
		"": 0, "512MB": 512 << 20, "1.5g": 3 << 29, "2 GiB": 2 << 30, "512": -1, "0GB": -1, "-1G": -1, "lots": -1, "1BG": -1,
	} {
		if got, err := parseMemory(text); got != max(want, 0) || (err != nil) != (want < 0) {
			t.Errorf("%q gives %d, %v", text, got, err)
		}
	}
}
