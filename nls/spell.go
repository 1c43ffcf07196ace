package nls

import "bytes"

var (
	smallNumbers = [...]string{"zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
		"eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"}
	tens           = [...]string{2: "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"}
	ordinalEndings = [...][2]string{{"one", "first"}, {"two", "second"}, {"three", "third"}, {"ve", "fth"},
		{"eight", "eighth"}, {"nine", "ninth"}, {"y", "ieth"}, {"", "th"}}
)

// appendSpelled appends a number in English words, as an element asks for it.
func appendSpelled(dst []byte, v int, e *element) []byte {
	var room [160]byte
	words := room[:0]
	if e.field == spelledYear && v > 100 && v%100 >= 10 {
		words, v = append(appendWords(words, v/100), ' '), v%100
	}
	words = appendWords(words, v)
	for _, ending := range ordinalEndings {
		if stem, ok := bytes.CutSuffix(words, []byte(ending[0])); ok && e.ordinal {
			words = append(stem, ending[1]...)
			break
		}
	}
	return casing(0).append(dst, words, e.letters)
}

func appendWords(dst []byte, v int) []byte {
	if v == 0 {
		return append(dst, smallNumbers[0]...)
	}
	for i, scale := range [...]string{" trillion", " billion", " million", " thousand", ""} {
		unit := [...]int64{1e12, 1e9, 1e6, 1e3, 1}[i]
		if group := int(int64(v) / unit % 1000); group > 0 {
			dst = append(appendHundreds(dst, group), scale...)
			if int64(v)%unit > 0 {
				dst = append(dst, ' ')
			}
		}
	}
	return dst
}

// appendHundreds spells a number from 1 to 999.
func appendHundreds(dst []byte, v int) []byte {
	if v >= 100 {
		dst = append(append(dst, smallNumbers[v/100]...), " hundred"...)
		v %= 100
		if v == 0 {
			return dst
		}
		dst = append(dst, ' ')
	}
	if v >= 20 {
		dst = append(dst, tens[v/10]...)
		v %= 10
		if v == 0 {
			return dst
		}
		dst = append(dst, '-')
	}
	return append(dst, smallNumbers[v]...)
}

func ordinalSuffix(v int, upper bool) string {
	last := v % 10
	if last > 3 || v%100/10 == 1 {
		last = 0
	}
	if upper {
		return [...]string{"TH", "ST", "ND", "RD"}[last]
	}
	return [...]string{"th", "st", "nd", "rd"}[last]
}
