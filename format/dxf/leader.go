package dxf

import (
	"bytes"
	"slices"

	"cartouche/sdo"
)

// A multileader nests its parts between tags of these codes, and uses other codes anew within each.
const (
	codeContextEnd = 301
	codeLeader     = 302
	codeLeaderEnd  = 303
	codeLine       = 304
	codeLineEnd    = 305
)

func isMultileader(e entity) bool { return e.is("MULTILEADER") || e.is("MLEADER") }

// content returns the tags that say what a multileader points out, and where that stands.
func content(e entity) entity {
	const codeContext = 300
	e = upTo(upTo(e, codeContextEnd), codeLeader)
	return e[min(len(upTo(e, codeContext)), len(e)-1):]
}

// leaderText returns a multileader's text or else its block's attributes, a line for each.
func leaderText(e entity) []byte {
	if text := content(e).text(codeLine); text != nil {
		return text
	}
	var values [][]byte
	for _, t := range e[len(upTo(e, codeContextEnd)):] {
		if t.code == codeLeader && len(t.text) > 0 {
			values = append(values, t.text)
		}
	}
	return bytes.Join(values, []byte(`\P`))
}

// hasContent reports whether a multileader has a text or a block.
func hasContent(e entity) bool {
	const codeBlock = 341
	return content(e).find(codeLine) != nil || content(e).find(codeBlock) != nil
}

// contentPoint is where a multileader's text or block stands.
func contentPoint(e entity) vector {
	c := content(e)
	if c.find(codeLine) != nil {
		return c.point(12)
	}
	return c.point(15)
}

// multileader draws a line from each arrow's tip to the end of its landing.
func (p *pen) multileader(e entity) {
	const codeType, codeHasLanding, spline = 170, 291, "2"
	settings := e[max(len(upTo(e, codeContextEnd))-1, 0):]
	isSpline := string(bytes.TrimSpace(settings.text(codeType))) == spline
	hasLanding := string(bytes.TrimSpace(settings.text(codeHasLanding))) != "0"
	for _, leader := range split(upTo(e, codeContextEnd), codeLeader) {
		leader = upTo(leader, codeLeaderEnd)
		own := upTo(leader, codeLine)
		knee := own.point(10)
		end := knee.plus(own.point(11).times(own.number(40, 0)))
		if !hasLanding {
			knee = end
		}
		for _, line := range split(leader, codeLine) {
			var points []vector
			for _, c := range p.gather(upTo(line, codeLineEnd), 0) {
				points = append(points, c.vector)
			}
			if own.find(10) != nil {
				points = append(points, knee)
			}
			if points = slices.Compact(points); len(points) == 0 {
				continue
			}
			if isSpline && len(points) > 2 {
				p.interpolate(points)
				p.curved, points = true, nil
			}
			for _, v := range points {
				p.add(v)
			}
			if own.find(10) != nil {
				p.add(end)
			}
			p.finish(sdo.KindLineString)
		}
	}
}
