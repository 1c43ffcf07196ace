package markup

import "strconv"

// Escape appends UTF-8 text so that it stays text, in an element or between
// double quotes. It reports whether it replaced a character that XML cannot hold.
func Escape(dst, text []byte) (_ []byte, replaced bool) {
	from := 0
	for i, c := range text {
		if c >= ' ' && c != '&' && c != '<' && c != '>' && c != '"' && c != 0xef {
			continue
		}
		if c == 0xef && (i+2 >= len(text) || text[i+1] != 0xbf || text[i+2] < 0xbe) { // only U+FFFE and U+FFFF are barred
			continue
		}
		dst, from = append(dst, text[from:i]...), i+1
		switch c {
		case '&':
			dst = append(dst, "&amp;"...)
		case '<':
			dst = append(dst, "&lt;"...)
		case '>':
			dst = append(dst, "&gt;"...)
		case '"':
			dst = append(dst, "&quot;"...)
		case '\t', '\n', '\r':
			dst = append(strconv.AppendInt(append(dst, "&#"...), int64(c), 10), ';')
		case 0xef:
			from += 2
			fallthrough
		default:
			dst, replaced = append(dst, "\ufffd"...), true
		}
	}
	return append(dst, text[from:]...), replaced
}

// Replaced is the notice for characters that Escape replaced.
const Replaced = "XML cannot hold control characters: each is written as U+FFFD"
