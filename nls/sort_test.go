package nls

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestSortOrders(t *testing.T) {
	for name, order := range map[string]string{
		"GERMAN":            "a A ä Ä b Mud Muffler Müller MX Strasse Straße Strauch",
		"XGERMAN_DIN":       "Mud Müller Muffler",
		"SWEDISH":           "a z å ä ö",
		"de-u-co-phonebk":   "Mud Müller Muffler",
		"sv-SE":             "a z å ä ö",
		"FRENCH":            "cote coté côte côté",
		"FRENCH_M":          "cote côte coté côté",
		"DANISH":            "Aalborg Odense Ærø Århus",
		"XDANISH":           "Odense Ærø Aalborg Århus",
		"DANISH_M":          "A a B b",
		"NORWEGIAN":         "aa z æ ø å",
		"CZECH":             "cena chata cukr čaj hrad",
		"XCZECH":            "cena cukr čaj hrad chata ideál",
		"HUNGARIAN":         "csak cukor",
		"XHUNGARIAN":        "cukor csak",
		"XCROATIAN":         "luk ljeto",
		"SPANISH":           "nube ñu oso",
		"XSPANISH":          "cz ch Ch CHa d",
		"POLISH":            "lód lz łan",
		"TURKISH":           "ı I i İ",
		"RUSSIAN":           "еж ёж жук Яр",
		"SCHINESE_PINYIN_M": "北京 广州 上海",
		"GENERIC_M":         "ab a-b ab- abc",
		"nb-NO":             "z æ ø å aa",
		"es-419":            "nube ñu",
		"sr-Latn":           "cz č ć",
		"fr-CA":             "cote côte coté",
		"zh-TW":             "上 北 廣",
		"FINNISH":           "z å ä ö",
		"ICELANDIC":         "az á z þ æ ö",
		"ESTONIAN":          "s z t õ ä",
		"LITHUANIAN":        "i y j",
		"ROMANIAN":          "az ă â",
		"XSLOVAK":           "du dz e hz ch",
		"SLOVENIAN":         "cz č",
		"UKRAINIAN":         "гя ґа",
		"VIETNAMESE":        "az ă dz đ",
		"en":                "a-c ab",
	} {
		want := strings.Fields(order)
		got := slices.Clone(want)
		slices.Reverse(got)
		if under(t, "SORT="+name).Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", name, got, want)
		}
	}
}

func TestInsensitiveSorts(t *testing.T) {
	for _, c := range []struct {
		sort, a, b string
		equal      bool
	}{
		{"BINARY_CI", "Ärger", "äRGER", true}, {"BINARY_CI", "a", "ä", false}, {"BINARY_AI", "Łódź", "lodz", true},
		{"GERMAN_CI", "Ärger", "äRGER", true}, {"GERMAN_CI", "a", "ä", false}, {"GERMAN_AI", "e-mail", "email", false},
		{"GENERIC_M_CI", "E-mail", "email", true}, {"FRENCH_M_AI", "Côté", "cote", true}, {"de_AI", "Ä", "a", true},
		{"GERMAN", "é", "e\u0301", true}, {"XTURKISH_CI", "I", "ı", true},
	} {
		l := under(t, "SORT="+c.sort)
		if bytes.Equal(l.AppendSortKey(nil, []byte(c.a)), l.AppendSortKey(nil, []byte(c.b))) != c.equal {
			t.Errorf("%s: %s = %s should be %t", c.sort, c.a, c.b, c.equal)
		}
	}
}

func TestEverySortOrdersPlainWords(t *testing.T) {
	for _, kind := range sortKinds {
		for name := range strings.FieldsSeq(kind.names) {
			words := []string{"dog", "bee", "", "ant"}
			if under(t, "SORT="+name+"_CI").Sort(words); !slices.IsSorted(words) {
				t.Errorf("%s gives %q", name, words)
			}
		}
	}
}

func TestCase(t *testing.T) {
	for _, c := range [][5]string{
		{"BINARY", "o'neil-SMITH 2nd \xff", "O'NEIL-SMITH 2ND \xff", "o'neil-smith 2nd \xff", "O'Neil-Smith 2nd \xff"},
		{"GREEK", "ΟΔΟΣ ΣΑ", "ΟΔΟΣ ΣΑ", "οδος σα", "Οδος Σα"},
		{"XTURKISH_AI", "izmir ILI", "İZMİR ILI", "izmir ılı", "İzmir Ilı"},
		{"TURKISH", "izmir", "IZMIR", "izmir", "Izmir"},
		{"XDUTCH", "ijs BIJ", "IJS BIJ", "ijs bij", "IJs Bij"},
		{"de", "maß", "MASS", "maß", "Maß"},
	} {
		l, text := under(t, "SORT="+c[0]), []byte(c[1])
		if got := [5]string{c[0], c[1], string(l.AppendUpper(nil, text)), string(l.AppendLower(nil, text)), string(l.AppendInitcap(nil, text))}; got != c {
			t.Errorf("got %q, want %q", got, c)
		}
	}
}
