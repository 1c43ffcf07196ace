package nls_test

import (
	"fmt"

	"cartouche/nls"
)

func Example() {
	locale, _ := nls.Default().With(nls.FromFlag, "NLS_LANG=de-DE")
	area, _ := locale.NumberFormat("FM999G999D0")
	text, _ := area.AppendFloat(nil, 89112.35)
	fmt.Println(string(text))
	fmt.Println(locale.ToChar("2015-03-10", "DL"))
	// Output:
	// 89.112,4
	// Dienstag, 10. März 2015 <nil>
}

func ExampleLocale_ErrorText() {
	err := fmt.Errorf("join: %w", nls.Errorf(nls.DidYouMean, nls.Errorf(nls.NoSuchLayer, "raods"), "roads"))
	fmt.Println(err)
	fmt.Println(nls.Default().WithAcceptLanguage("de-AT, en;q=0.5").ErrorText(err))
	// Output:
	// join: no layer named "raods"; did you mean "roads"?
	// join: kein Layer namens "raods"; meinten Sie "roads"?
}
