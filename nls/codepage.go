package nls

import (
	"errors"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// A codePage is a single-byte set that x/text lacks: ASCII, and then these
// characters for the bytes from 128 up. U+FFFD marks a byte with no meaning.
type codePage string

const (
	ascii       codePage = ""
	codePage737 codePage = "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩαβγδεζηθικλμνξοπρσςτυφχψ░▒▓│┤╡╢╖╕╣║╗╝╜╛┐" +
		"└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀ωάέήϊίόύϋώΆΈΉΊΌΎΏ±≥≤ΪΫ÷≈°∙·√ⁿ²■\u00a0"
	codePage857 codePage = "ÇüéâäàåçêëèïîıÄÅÉæÆôöòûùİÖÜø£ØŞşáíóúñÑĞğ¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐" +
		"└┴┬├─┼ãÃ╚╔╩╦╠═╬¤ºªÊËÈ\ufffdÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµ\ufffd×ÚÛÙìÿ¯´\u00ad±\ufffd¾¶§÷¸°¨·¹³²■\u00a0"
	codePage861 codePage = "ÇüéâäàåçêëèÐðÞÄÅÉæÆôöþûÝýÖÜø£Ø₧ƒáíóúÁÍÓÚ¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐" +
		"└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0"
)

func (p codePage) NewDecoder() *encoding.Decoder {
	upper := []rune(p)
	return &encoding.Decoder{Transformer: recoder(func(dst, src []byte, _ bool) ([]byte, int, error) {
		if i := int(src[0]) - utf8.RuneSelf; i < len(upper) {
			return utf8.AppendRune(dst, upper[i]), 1, nil
		}
		return utf8.AppendRune(dst, utf8.RuneError), 1, nil
	})}
}

func (p codePage) NewEncoder() *encoding.Encoder {
	upper := []rune(p)
	return &encoding.Encoder{Transformer: recoder(func(dst, src []byte, atEOF bool) ([]byte, int, error) {
		if !atEOF && !utf8.FullRune(src) {
			return nil, 0, transform.ErrShortSrc
		}
		r, size := utf8.DecodeRune(src)
		i := slices.Index(upper, r)
		if i < 0 || r == utf8.RuneError {
			return nil, 0, errors.New("encoding: rune not supported by encoding")
		}
		return append(dst, byte(utf8.RuneSelf+i)), size, nil
	})}
}

// A recoder copies ASCII, and calls itself to convert any other character.
type recoder func(dst, src []byte, atEOF bool) (converted []byte, read int, err error)

func (recoder) Reset() {}

func (convert recoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	room := make([]byte, 0, utf8.UTFMax)
	for read < len(src) {
		next, size := src[read:read+1], 1
		if src[read] >= utf8.RuneSelf {
			if next, size, err = convert(room, src[read:], atEOF); err != nil {
				return written, read, err
			}
		}
		if len(next) > len(dst)-written {
			return written, read, transform.ErrShortDst
		}
		written += copy(dst[written:], next)
		read += size
	}
	return written, read, nil
}
