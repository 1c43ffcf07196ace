package expr

const bindsIs = 1

func (p *Parser) sqlOperators(int) *Node { return p.predicate() }
