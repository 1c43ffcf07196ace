package nls

import (
	"strings"
	"testing"
)

func TestCharsetNames(t *testing.T) {
	for _, c := range []struct{ names, bytes, text string }{
		{"1252|ANSI 1252|cp1252|Windows-1252|WE8MSWIN1252|x-cp1252| 1252\r\n", "\x80\xe9", "€é"},
		{"88591|8859-1|ISO-8859-1|iso_8859-1:1987|latin1|l1|csISOLatin1|IBM819|we8iso8859p1", "\x80\xe9", "\u0080é"},
		{"8859-15|ISO 885915|latin9", "\xa4", "€"},
		{"ISO-8859-9|latin5", "\x80\xfd", "\u0080ı"},
		{"CP1251|ansi 1251|WIN1251", "\xc0", "А"},
		{"OEM 866|IBM866|RU8PC866", "\x80", "А"},
		{"UTF8|utf-8|65001|AL32UTF8", "é", "é"},
		{"936|GBK|ZHS16GBK", "\xd6\xd0", "中"},
		{"932|Shift_JIS|windows-31j|JA16SJIS", "\x93\xfa", "日"},
		{"737", "a\x80", "aΑ"}, {"CP857", "\x8d", "ı"}, {"861", "\x8d", "Þ"},
		{"US7ASCII|us-ascii", "a", "a"},
	} {
		for name := range strings.SplitSeq(c.names, "|") {
			set, err := Charset(name)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := set.NewDecoder().String(c.bytes); got != c.text {
				t.Errorf("%s decodes %q, %v; want %q", name, got, err, c.text)
			}
			if got, err := set.NewEncoder().String(c.text); got != c.bytes {
				t.Errorf("%s encodes %q, %v; want %q", name, got, err, c.bytes)
			}
		}
	}
}

func TestCharsetRefusals(t *testing.T) {
	for _, name := range []string{"", "CP", "klingon", "iso-2022-kr"} {
		if _, err := Charset(name); err == nil || !strings.Contains(err.Error(), "windows-1252") {
			t.Errorf("Charset(%q): %v", name, err)
		}
	}
	for _, name := range []string{"ascii", "latin1", "857", "sjis"} {
		set, _ := Charset(name)
		if got, err := set.NewEncoder().String("a€"); err == nil {
			t.Errorf("%s holds the euro as %q", name, got)
		}
	}
}
