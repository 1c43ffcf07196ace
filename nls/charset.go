package nls

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
)

// Charset returns the encoding that a name stands for: Oracle's (WE8MSWIN1252),
// IANA's or WHATWG's (windows-1252), or a spelling from a Shapefile's .cpg file
// (1252, ANSI 1252, CP1252). Letter case and punctuation do not matter.
//
// Every name of UTF-8 gives unicode.UTF8. ISO-8859-1 and US-ASCII are themselves,
// and not windows-1252 as in a browser. An encoder fails at a character that its
// set cannot hold.
func Charset(name string) (encoding.Encoding, error) {
	key := strings.Map(func(r rune) rune {
		if !isAlphanumeric(r) {
			return -1
		}
		return r
	}, strings.ToUpper(name))
	keys := []string{key}
	for _, prefix := range [...]string{"ANSI", "OEM", "CP", "WINDOWS", "WIN", "IBM", "MS", "DOS", "ISO", "CS", "CSISO", "CSIBM", "CSWINDOWS"} {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			keys = append(keys, rest)
		}
	}
	for _, set := range charsets() {
		for known := range strings.FieldsSeq(set.names) {
			if slices.Contains(keys, known) {
				return set.encoding, nil
			}
		}
	}
	if found, err := htmlindex.Get(name); err == nil && found != encoding.Replacement {
		return found, nil
	}
	return nil, fmt.Errorf("unknown character set %q: try a name such as UTF-8, ISO-8859-1, windows-1252, Shift_JIS, "+
		"GBK, Oracle's AL32UTF8 or WE8MSWIN1252, or a code page such as 1251", name)
}

func isAlphanumeric(r rune) bool {
	return r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z'
}

type charset struct {
	names    string // in upper case, without punctuation or a vendor's prefix
	encoding encoding.Encoding
}

// charsets lists the names that WHATWG lacks or gives another meaning.
func charsets() []charset {
	return []charset{
		{"AL32UTF8 UTF8 65001 UTF8SIG UTF8BOM", unicode.UTF8},
		{"AL16UTF16 UTF16BE 1201", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
		{"AL16UTF16LE UTF16LE 1200", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
		{"UTF16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
		{"US7ASCII USASCII ASCII ANSIX341968 646US 367 20127", ascii},
		{"WE8ISO8859P1 88591 885911987 LATIN1 L1 819 IR100 28591", charmap.ISO8859_1},
		{"EE8ISO8859P2 88592 LATIN2 28592", charmap.ISO8859_2},
		{"SE8ISO8859P3 88593 LATIN3 28593", charmap.ISO8859_3},
		{"NEE8ISO8859P4 88594 LATIN4 28594", charmap.ISO8859_4},
		{"CL8ISO8859P5 88595 28595", charmap.ISO8859_5},
		{"AR8ISO8859P6 88596 28596", charmap.ISO8859_6},
		{"EL8ISO8859P7 88597 28597", charmap.ISO8859_7},
		{"IW8ISO8859P8 88598 28598", charmap.ISO8859_8},
		{"WE8ISO8859P9 88599 885991989 LATIN5 L5 IR148 28599", charmap.ISO8859_9},
		{"NE8ISO8859P10 885910 LATIN6", charmap.ISO8859_10},
		{"BLT8ISO8859P13 885913 LATIN7 28603", charmap.ISO8859_13},
		{"CEL8ISO8859P14 885914 LATIN8", charmap.ISO8859_14},
		{"WE8ISO8859P15 885915 LATIN9 28605", charmap.ISO8859_15},
		{"885916 LATIN10", charmap.ISO8859_16},
		{"EE8MSWIN1250 1250", charmap.Windows1250},
		{"CL8MSWIN1251 1251", charmap.Windows1251},
		{"WE8MSWIN1252 1252", charmap.Windows1252},
		{"EL8MSWIN1253 1253", charmap.Windows1253},
		{"TR8MSWIN1254 1254", charmap.Windows1254},
		{"IW8MSWIN1255 1255", charmap.Windows1255},
		{"AR8MSWIN1256 1256", charmap.Windows1256},
		{"BLT8MSWIN1257 1257", charmap.Windows1257},
		{"VN8MSWIN1258 1258", charmap.Windows1258},
		{"TH8TISASCII TIS620 885911 874", charmap.Windows874},
		{"CL8KOI8R KOI8R 20866", charmap.KOI8R},
		{"CL8KOI8U KOI8U 21866", charmap.KOI8U},
		{"US8PC437 437", charmap.CodePage437},
		{"EL8PC737 737", codePage737},
		{"WE8PC850 850", charmap.CodePage850},
		{"EE8PC852 852", charmap.CodePage852},
		{"RU8PC855 855", charmap.CodePage855},
		{"TR8PC857 857", codePage857},
		{"WE8PC858 858 00858", charmap.CodePage858},
		{"WE8PC860 860", charmap.CodePage860},
		{"IS8PC861 861", codePage861},
		{"IW8PC1507 862", charmap.CodePage862},
		{"CDN8PC863 863", charmap.CodePage863},
		{"N8PC865 865", charmap.CodePage865},
		{"RU8PC866 866", charmap.CodePage866},
		{"WE8EBCDIC37 037", charmap.CodePage037},
		{"WE8EBCDIC1047 1047", charmap.CodePage1047},
		{"WE8EBCDIC1140 1140 01140", charmap.CodePage1140},
		{"WE8MACROMAN8 MACROMAN 10000", charmap.Macintosh},
		{"CL8MACCYRILLIC MACCYRILLIC 10007", charmap.MacintoshCyrillic},
		{"JA16SJIS JA16SJISTILDE SHIFTJIS SJIS 932", japanese.ShiftJIS},
		{"JA16EUC JA16EUCTILDE EUCJP EUC 20932 51932", japanese.EUCJP},
		{"KO16KSC5601 KO16MSWIN949 EUCKR UHC 949 51949", korean.EUCKR},
		{"ZHS16GBK ZHS16CGB231280 GBK GB2312 EUCCN 936", simplifiedchinese.GBK},
		{"ZHS32GB18030 GB18030 54936", simplifiedchinese.GB18030},
		{"ZHT16BIG5 ZHT16MSWIN950 ZHT16HKSCS BIG5 BIG5HKSCS 950", traditionalchinese.Big5},
	}
}
