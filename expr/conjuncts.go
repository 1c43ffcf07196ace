package expr

// Conjuncts returns the parts of a condition that AND joins at its top, so that
// each can be tested as early as its columns are known. Any other text, even one
// with a fault, is its own only part.
func Conjuncts(text string) (parts []string) {
	err := attempt(text, func() {
		p := newParser(text, 0)
		for more := true; more; more = p.accept("and") {
			start := p.token.at
			p.negation()
			parts = append(parts, text[start:p.last])
		}
		if p.token.kind != tokenEnd {
			p.unexpected("AND")
		}
	})
	if err != nil {
		return []string{text}
	}
	if part := parts[0]; len(parts) == 1 && part[0] == '(' && part[len(part)-1] == ')' {
		if inner := Conjuncts(part[1 : len(part)-1]); len(inner) > 1 {
			return inner
		}
	}
	return parts
}
