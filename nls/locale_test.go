package nls

import (
	"strings"
	"testing"
	"time"
)

// under returns the locale of settings that are separated by bars, on 15 June 2019.
func under(t testing.TB, settings string) *Locale {
	t.Helper()
	l, err := Default().With(FromFlag, strings.FieldsFunc(settings, func(r rune) bool { return r == '|' })...)
	if err != nil {
		t.Fatal(err)
	}
	return l.WithClock(func() time.Time { return time.Date(2019, 6, 15, 0, 0, 0, 0, time.UTC) })
}

func inEnvironment(t *testing.T, variables map[string]string) *Locale {
	t.Helper()
	l, err := Default().WithEnvironment(func(name string) string { return variables[name] })
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestLayersInAnyOrder(t *testing.T) {
	l := inEnvironment(t, map[string]string{"NLS_TERRITORY": "germany", "NLS_CURRENCY": "DM"})
	l, _ = l.WithArgument("nls_numeric_characters = ', ' NLS_ISO_CURRENCY=UNITED KINGDOM NLS_CALENDAR = 'Thai Buddha'")
	l, _ = l.With(FromFlag, "sort=xgerman_ci", "NLS_NUMERIC_CHARACTERS=.,")
	l, err := l.With(FromStore, "NLS_LANGUAGE=FRENCH", "NLS_DUAL_CURRENCY=F")
	if err != nil {
		t.Fatal(err)
	}
	for p, want := range map[parameter]Setting{
		nlsDateLanguage:      {"NLS_DATE_LANGUAGE", "FRENCH", FromStore, "NLS_LANGUAGE"},
		nlsDualCurrency:      {"NLS_DUAL_CURRENCY", "€", FromEnvironment, "NLS_TERRITORY"},
		nlsCurrency:          {"NLS_CURRENCY", "DM", FromEnvironment, ""},
		nlsSort:              {"NLS_SORT", "XGERMAN_CI", FromFlag, ""},
		nlsNumericCharacters: {"NLS_NUMERIC_CHARACTERS", ", ", FromArgument, ""},
		nlsISOCurrency:       {"NLS_ISO_CURRENCY", "UNITED KINGDOM", FromArgument, ""},
		nlsDateFormat:        {"NLS_DATE_FORMAT", "dd month EE yyyy", FromArgument, "NLS_CALENDAR"},
		nlsCharacterSet:      {"NLS_CHARACTERSET", "AL32UTF8", FromDefault, ""},
	} {
		if got := l.Settings()[p]; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestLanguageAndTerritory(t *testing.T) {
	for settings, want := range map[string]string{
		"LANG=_JAPAN":                         "AMERICAN/JAPAN/.,/,",
		"LANG=.AL32UTF8":                      "AMERICAN/AMERICA/.,/,",
		"LANG=italian_.WE8PC850":              "ITALIAN/ITALY/,./;",
		"LANG=BRAZILIAN PORTUGUESE":           "BRAZILIAN PORTUGUESE/BRAZIL/,./;",
		"LANG=pt_PT.UTF-8":                    "PORTUGUESE/PORTUGAL/, /;",
		"LANG=zh-TW":                          "TRADITIONAL CHINESE/TAIWAN/.,/,",
		"LANGUAGE=de-CH":                      "GERMAN/SWITZERLAND/.'/;",
		"LANGUAGE=de":                         "GERMAN/AMERICA/.,/,",
		"TERRITORY=AT|LANGUAGE=de-CH":         "GERMAN/AUSTRIA/,./;",
		"TERRITORY=CANADA|LANGUAGE=FRENCH":    "FRENCH/CANADA/, /;",
		"TERRITORY=en-CA":                     "AMERICAN/CANADA/.,/,",
		"NUMERIC_CHARACTERS=,.":               "AMERICAN/AMERICA/,./;",
		"NUMERIC_CHARACTERS='.,'|LANG=GERMAN": "GERMAN/GERMANY/.,/,",
	} {
		l := under(t, settings)
		if got := strings.Join([]string{l.Get("language"), l.Get("territory"), l.Get("numeric_characters"), l.Get("list_separator")}, "/"); got != want {
			t.Errorf("%s gives %s, want %s", settings, got, want)
		}
	}
	if len(Languages()) < 40 || len(Territories()) < 60 {
		t.Errorf("%d languages and %d territories", len(Languages()), len(Territories()))
	}
}

func TestAmbientLocaleIsOnlyForPeople(t *testing.T) {
	l := inEnvironment(t, map[string]string{"LC_ALL": "de_DE.UTF-8@euro", "LANG": "fr_FR"})
	if l.IsExplicit() || l.DecimalMark() != '.' || !l.SortsByBytes() || l.ForPeople().Get("NLS_TERRITORY") != "GERMANY" {
		t.Errorf("%v\n%v", l.Settings(), l.ForPeople().Settings())
	}
	if l, _ = l.With(FromStore, "TERRITORY=CH"); !l.IsExplicit() || l.Sprintf(RowCount, 1200) != "1'200 Zeilen" {
		t.Error(l.Sprintf(RowCount, 1200))
	}
	for _, value := range []string{"C", "C.UTF-8", "POSIX", "tlh_XX", "?"} {
		if l := inEnvironment(t, map[string]string{"LC_ALL": value, "LANG": "de_DE"}); l.ForPeople() != Default() {
			t.Errorf("LC_ALL=%s gives %v", value, l.ForPeople().Settings())
		}
	}
	if got := Default().WithAcceptLanguage("en;q=0.2, tlh, sv;q=0.9").ForPeople().Get("territory"); got != "SWEDEN" {
		t.Error(got)
	}
}

func TestWrongValuesNameValidOnes(t *testing.T) {
	for setting, hint := range map[string]string{
		"NLS_COLOUR=x": "NLS_SORT", "NLS_SORT": "NLS_SORT=VALUE", "LANGUAGE=US7ASCII": "GERMAN", "LANGUAGE=": "GERMAN",
		"ISO_CURRENCY=GERMAN": "GERMANY", "SORT=XSWEDISH": "XGERMAN", "CALENDAR=MAYAN": "PERSIAN", "LANG=GERMAN_GERMANY.X": "AL32UTF8",
		"DATE_FORMAT=ZZ": "YYYY", "CURRENCY=abcdefghijk": "10", "LIST_SEPARATOR=.": "decimal mark", "LIST_SEPARATOR=ab": ";",
	} {
		if _, err := Default().With(FromFlag, setting); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("%s: %v", setting, err)
		}
	}
	for _, argument := range []string{"NLS_TERRITORY=GERMANY", "GERMAN", "NLS_CURRENCY='x", "NLS_SORT==", "NLS_SORT=NLS_SORT=BINARY"} {
		if _, err := Default().WithArgument(argument); err == nil {
			t.Errorf("%s was accepted", argument)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("NLS_SORT = XGERMAN NLS_CURRENCY='a b'")
	f.Add("LANG=de_CH.UTF8")
	f.Fuzz(func(t *testing.T, text string) {
		byArgument, _ := Default().WithArgument(text)
		byFlag, _ := Default().With(FromFlag, text)
		for _, l := range []*Locale{byArgument, byFlag, Default().WithAcceptLanguage(text).ForPeople()} {
			if l != nil && (l.DecimalMark() == l.GroupMark() || len(l.AppendSortKey(nil, []byte("a"))) == 0) {
				t.Error(l.Settings())
			}
		}
	})
}
