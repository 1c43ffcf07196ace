package main

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var packages = []string{
	"cldr-core@49.0.0", "cldr-dates-full@48.2.0", "cldr-numbers-full@48.2.0", "cldr-cal-buddhist-full@39.0.0",
	"cldr-cal-islamic-full@48.2.0", "cldr-cal-japanese-full@39.0.0", "cldr-cal-persian-full@46.1.0", "cldr-cal-roc-full@28.0.0",
}

// cldr holds JSON files by their path within a package.
type cldr map[string][]byte

// download reads the supplemental files and those of the given locales.
func download(locales []string) cldr {
	folder := must(os.MkdirTemp("", "cldr"))
	defer os.RemoveAll(folder)
	pack := exec.Command("npm", append([]string{"pack", "--silent"}, packages...)...)
	pack.Dir, pack.Stderr = folder, os.Stderr
	files := cldr{}
	for name := range strings.FieldsSeq(string(must(pack.Output()))) {
		file := must(os.Open(filepath.Join(folder, name)))
		archive := tar.NewReader(must(gzip.NewReader(file)))
		for {
			header, err := archive.Next()
			if err == io.EOF {
				break
			}
			name := strings.TrimPrefix(must(header, err).Name, "package/")
			if parent := path.Base(path.Dir(name)); parent == "supplemental" || slices.Contains(locales, parent) {
				files[name] = must(io.ReadAll(archive))
			}
		}
		file.Close()
	}
	return files
}

// A node is a JSON value, or nothing.
type node struct{ value any }

func (c cldr) file(name string) (n node) {
	if err := json.Unmarshal(c[name+".json"], &n.value); err != nil {
		log.Fatalf("%s: %v", name, err)
	}
	return n
}

func (c cldr) supplemental(name string) node {
	return c.file("supplemental/" + name).at("supplemental/" + name)
}

func (c cldr) numbers(locale, file string) node {
	return c.file("main/" + locale + "/" + file).at("main/" + locale + "/numbers")
}

func (c cldr) calendar(locale, name string) node {
	return c.file("main/" + locale + "/ca-" + name).at("main/" + locale + "/dates/calendars/" + name)
}

// at follows keys that are separated by slashes.
func (n node) at(keys string) node {
	for key := range strings.SplitSeq(keys, "/") {
		object, _ := n.value.(map[string]any)
		n.value = object[key]
	}
	return n
}

// plain drops direction marks, and spells blanks and apostrophes as a keyboard does.
var plain = strings.NewReplacer("\u200e", "", "\u200f", "", "\u061c", "", "\u00a0", " ", "\u202f", " ", "’", "'")

// text returns the string at the first of the paths that has one.
func (n node) text(paths ...string) string {
	for _, keys := range paths {
		if s, ok := n.at(keys).value.(string); ok {
			return plain.Replace(s)
		}
	}
	log.Fatalf("CLDR has no text at %q", paths)
	return ""
}

// list joins with bars the strings at keys that are separated by blanks.
func (n node) list(keys string) string {
	var texts []string
	for key := range strings.FieldsSeq(keys) {
		texts = append(texts, n.text(key))
	}
	return strings.Join(texts, "|")
}

// currency returns the code of a region's present legal tender.
func currency(history node) string {
	for _, entry := range history.value.([]any) {
		for code, facts := range entry.(map[string]any) {
			if facts := (node{facts}); facts.at("_to").value == nil && facts.at("_tender").value == nil {
				return code
			}
		}
	}
	log.Fatalf("no currency in %v", history)
	return ""
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
