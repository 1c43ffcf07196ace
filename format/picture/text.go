package picture

import (
	"strings"
	"sync"
	"unicode"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
)

// Sizes of text.
const (
	smallSize = 11
	textSize  = 13
	titleSize = 18
)

var typeface = sync.OnceValue(func() *opentype.Font {
	parsed, _ := opentype.Parse(goregular.TTF) // it is built in
	return parsed
})

func faceOf(size float64) font.Face {
	face, _ := opentype.NewFace(typeface(), &opentype.FaceOptions{Size: size, DPI: 72}) // it has no way to fail
	return face
}

func textWidth(text string, size float64) float64 {
	return float64(font.MeasureString(faceOf(size), text)) / 64
}

// fit makes one line of any text, no wider than the room at textSize.
func fit(text string, room float64) string {
	letters := []rune(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text[:min(len(text), 600)]))
	for text = string(letters); textWidth(text, textSize) > room; text = string(letters) + "…" {
		if len(letters) == 0 {
			return ""
		}
		letters = letters[:len(letters)-1]
	}
	return text
}
