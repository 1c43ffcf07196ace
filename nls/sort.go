package nls

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// A sortKind is one of Oracle's sorts, told as a change to a CLDR collation.
type sortKind struct {
	names  string
	tag    string // of the collation; none for a binary sort
	casing casing
	joined string // pairs that are one letter, after their first, unlike in the collation
	parted string // pairs that are two letters, unlike in the collation
}

var sortKinds = [...]sortKind{
	{names: "BINARY UNICODE_BINARY"},
	{names: "GENERIC_M WEST_EUROPEAN GERMAN GERMAN_DIN SWISS FRENCH ITALIAN DUTCH CATALAN XCATALAN INDONESIAN MALAY LATIN ASCII7 " +
		"UCA0610_DUCET UCA0620_DUCET UCA0700_DUCET UCA1210_DUCET UCA0700_ROOT UCA1210_ROOT", tag: "und"},
	{names: "XGERMAN XSWISS XWEST_EUROPEAN", tag: "und", casing: sharpS},
	{names: "XGERMAN_DIN", tag: "de-u-co-phonebk", casing: sharpS},
	{names: "XFRENCH FRENCH_M CANADIAN_M", tag: "fr-u-kb-true"},
	{names: "XDUTCH", tag: "und", casing: dutchIJ, joined: "ij"},
	{names: "SPANISH", tag: "es"}, {names: "XSPANISH SPANISH_M", tag: "es", joined: "ch ll"},
	{names: "DANISH", tag: "da", parted: "aa"}, {names: "XDANISH DANISH_M", tag: "da"},
	{names: "NORWEGIAN", tag: "nn", parted: "aa"},
	{names: "CZECH", tag: "cs", parted: "ch"}, {names: "XCZECH", tag: "cs"},
	{names: "SLOVAK", tag: "sk", parted: "ch"}, {names: "XSLOVAK", tag: "sk", joined: "dz dž"},
	{names: "CROATIAN", tag: "hr", parted: "dž lj nj"}, {names: "XCROATIAN", tag: "hr"},
	{names: "HUNGARIAN", tag: "hu", parted: "cs dz gy ly ny sz ty zs"}, {names: "XHUNGARIAN", tag: "hu"},
	{names: "SLOVENIAN", tag: "sl"}, {names: "XSLOVENIAN", tag: "sl", casing: sharpS},
	{names: "TURKISH", tag: "tr"}, {names: "XTURKISH", tag: "tr", casing: dottedI},
	{names: "AZERBAIJANI", tag: "az"}, {names: "XAZERBAIJANI", tag: "az", casing: dottedI},
	{names: "ARABIC", tag: "ar"}, {names: "BULGARIAN", tag: "bg"}, {names: "ESTONIAN", tag: "et"}, {names: "FINNISH", tag: "fi"},
	{names: "GREEK", tag: "el"}, {names: "HEBREW", tag: "he"}, {names: "ICELANDIC", tag: "is"}, {names: "LATVIAN", tag: "lv"},
	{names: "LITHUANIAN", tag: "lt"}, {names: "POLISH", tag: "pl"}, {names: "ROMANIAN", tag: "ro"}, {names: "RUSSIAN", tag: "ru"},
	{names: "SWEDISH", tag: "sv"}, {names: "UKRAINIAN", tag: "uk"}, {names: "VIETNAMESE", tag: "vi"},
	{names: "THAI_DICTIONARY THAI_M", tag: "th"}, {names: "JAPANESE_M", tag: "ja"}, {names: "KOREAN_M", tag: "ko"},
	{names: "SCHINESE_PINYIN_M", tag: "zh"}, {names: "SCHINESE_STROKE_M TCHINESE_STROKE_M", tag: "zh-Hant"},
	{names: "SCHINESE_RADICAL_M TCHINESE_RADICAL_M", tag: "und"}, // Unicode lists ideographs by radical
}

// A sortRule is a value of NLS_SORT.
type sortRule struct {
	sortKind
	name                      string
	ignoreCase, ignoreAccents bool
	minorMarks, ignoreMarks   bool // blanks and punctuation only break ties, or not even that
	upperFirst                bool
	keyers                    sync.Pool
}

func findSort(name string) (*sortRule, error) {
	r := &sortRule{name: strings.ToUpper(strings.TrimSpace(name))}
	base, suffix := r.name, ""
	if r.ignoreAccents = strings.HasSuffix(base, "_AI"); r.ignoreAccents || strings.HasSuffix(base, "_CI") {
		r.ignoreCase, base, suffix = true, base[:len(base)-3], base[len(base)-3:]
	}
	var names []string
	for _, kind := range sortKinds {
		if names = append(names, strings.Fields(kind.names)...); slices.Contains(names, base) {
			r.sortKind, r.minorMarks, r.upperFirst = kind, true, r.name == "DANISH_M"
			r.ignoreMarks = r.ignoreCase && strings.HasSuffix(base, "_M")
			return r, nil
		}
	}
	if tag, err := language.Parse(base); err == nil {
		if found := closestLanguage(tag); found != nil {
			r.tag, r.name, r.casing = collationOf(found, tag), tag.String()+suffix, casingOf(found.base())
			return r, nil
		}
	}
	slices.Sort(names)
	return nil, fmt.Errorf("unknown sort %q: use a language tag such as sv, or one of %s; add _CI to ignore case, or _AI to ignore accents too",
		name, strings.Join(names, ", "))
}

// collationOf returns the tag by which collate finds a language's order. It
// misses three languages under their own.
func collationOf(d *languageData, tag language.Tag) string {
	switch d.tag {
	case "nb":
		return "nn"
	case "sr-Latn":
		return "hr"
	case "fr-CA":
		return "fr-u-kb-true"
	}
	return tag.String()
}

// SortsByBytes reports whether NLS_SORT is BINARY, so that a text is its own sort key.
func (l *Locale) SortsByBytes() bool { return l.sort.tag == "" && !l.sort.ignoreCase }

// AppendSortKey is NLSSORT: keys compare by their bytes as texts do under
// NLS_SORT. A key may hold zero bytes, and is not meant to be stored.
func (l *Locale) AppendSortKey(dst, text []byte) []byte {
	if l.SortsByBytes() {
		return append(dst, text...)
	}
	k, _ := l.sort.keyers.Get().(*keyer)
	if k == nil {
		k = l.sort.newKeyer()
	}
	defer l.sort.keyers.Put(k)
	if k.collator == nil {
		return k.appendFolded(dst, text)
	}
	k.prepare(text)
	k.buffer.Reset()
	dst = append(dst, k.collator.Key(&k.buffer, k.text)...)
	if len(k.marks) > 0 && !k.ignoreMarks {
		dst = append(append(dst, 0, 0), k.marks...)
	}
	return dst
}

// Sort puts texts in the order of NLS_SORT. Equal ones keep their order.
func (l *Locale) Sort(texts []string) {
	type entry struct {
		text       string
		start, end int
	}
	var keys []byte
	entries := make([]entry, len(texts))
	for i, text := range texts {
		start := len(keys)
		keys = l.AppendSortKey(keys, []byte(text))
		entries[i] = entry{text, start, len(keys)}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(bytes.Compare(keys[a.start:a.end], keys[b.start:b.end]), a.start-b.start)
	})
	for i, e := range entries {
		texts[i] = e.text
	}
}

// A keyer makes sort keys for one goroutine at a time.
type keyer struct {
	*sortRule
	collator    *collate.Collator
	buffer      collate.Buffer
	text, marks []byte
}

func (r *sortRule) newKeyer() *keyer {
	k := &keyer{sortRule: r}
	if r.tag == "" {
		return k
	}
	tag := language.Make(r.tag)
	if r.ignoreAccents {
		tag, _ = tag.SetTypeForKey("ks", "level1")
	} else if r.ignoreCase {
		tag, _ = tag.SetTypeForKey("ks", "level2")
	}
	k.collator = collate.New(tag)
	return k
}

// appendFolded makes the key of BINARY_CI or BINARY_AI.
func (k *keyer) appendFolded(dst, text []byte) []byte {
	if k.ignoreAccents {
		k.text = norm.NFD.Append(k.text[:0], text...)
		text = k.text
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		r, text = unicode.ToLower(unicode.ToUpper(r)), text[size:]
		if k.ignoreAccents && r >= utf8.RuneSelf {
			if r >= 0x300 && r <= 0x36f { // the combining accents
				continue
			}
			if i := slices.Index([]rune("øłđħ"), r); i >= 0 { // a stroke does not decompose
				r = rune("oldh"[i])
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// prepare rewrites a text so that the collation orders it as Oracle's sort does,
// and sets its punctuation aside.
func (k *keyer) prepare(text []byte) {
	const (
		afterAll = "\U0010FFFD" // sorts after every letter
		nothing  = "\u034f"     // has no weight, but keeps two letters apart
	)
	k.text, k.marks = k.text[:0], k.marks[:0]
	previous := rune(0)
	for place := uint32(0); len(text) > 0; place++ {
		r, size := utf8.DecodeRune(text)
		text = text[size:]
		if k.minorMarks && (unicode.IsSpace(r) || unicode.IsPunct(r)) {
			k.marks = utf8.AppendRune(binary.BigEndian.AppendUint32(k.marks, place), r)
			k.text, previous = append(k.text, nothing...), 0
			continue
		}
		lower := unicode.ToLower(r)
		if hasPair(k.joined, previous, lower) {
			k.text, lower = append(k.text, afterAll...), 0
		} else if hasPair(k.parted, previous, lower) {
			k.text = append(k.text, nothing...)
		}
		if k.upperFirst {
			if r == lower {
				r = unicode.ToUpper(r)
			} else {
				r = lower
			}
		}
		k.text, previous = utf8.AppendRune(k.text, r), lower
	}
}

func hasPair(pairs string, first, second rune) bool {
	previous := ' '
	for _, r := range pairs {
		if previous == first && r == second {
			return true
		}
		previous = r
	}
	return false
}
