package stream

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"cartouche/layer"
	"cartouche/stream/conflict"
)

// rulesFor returns the rules for some layers, each with its layer named if they are.
func rulesFor(rules []conflict.Rule, layers []string) (chosen []conflict.Rule) {
	if covers(layers, layer.EveryLayer) {
		return slices.Clone(rules)
	}
	for _, name := range layers {
		for _, wanted := range [...]string{"", name} {
			for _, r := range rules {
				if r.Layer == wanted {
					chosen = append(chosen, conflict.Rule{Layer: name, Columns: slices.Clone(r.Columns), Method: r.Method})
				}
			}
		}
	}
	return chosen
}

func (state *siteState) replaceMethods(layers []string, rules []conflict.Rule) {
	state.Methods = append(slices.DeleteFunc(state.Methods, func(r conflict.Rule) bool { return covers(layers, r.Layer) }),
		rules...)
}

// changesMethods reports whether a group names methods for its layers, and others than the site has.
func (state *siteState) changesMethods(g *Group) bool {
	rules := rulesFor(g.Methods, g.Layers)
	return len(rules) > 0 && !reflect.DeepEqual(rules, rulesFor(state.Methods, g.Layers))
}

// changesPriority is changesMethods for the order of sites.
func (state *siteState) changesPriority(g *Group) bool {
	return len(g.Priority) > 0 && !slices.Equal(g.Priority, state.Priority)
}

// setMethods takes a group's methods as the site's own for its layers. All masters
// must have the same.
func (tx *siteTx) setMethods(p *peer, others []Peer) error {
	g := &p.Group
	newRules, newOrder := tx.changesMethods(g), tx.changesPriority(g)
	for _, o := range others {
		if o.Group.Mode == TwoWay && (o.Site.ID != p.Site.ID || o.Group.Name != g.Name) &&
			(newRules && overlap(o.Group.Layers, g.Layers) != "" || newOrder && len(tx.Priority) > 0) {
			return fmt.Errorf("%s and %s have agreed on how to resolve conflicts in group %s, "+
				"and a new site must do likewise: name no methods", tx.Name, o.Site.Name, o.Group.Name)
		}
	}
	if newRules {
		tx.replaceMethods(g.Layers, rulesFor(g.Methods, g.Layers))
	}
	if newOrder {
		tx.Priority = g.Priority
	}
	return nil
}

// checkRules refuses a subset or methods that do not suit the layers.
func checkRules(p *peer, s *subsetFilter, layers []*layer.Layer) error {
	named := p.Group.Subset.layers()
	for _, r := range p.Group.Methods {
		named = append(named, cmp.Or(r.Layer, layer.EveryLayer))
	}
	for _, name := range named {
		if name != layer.EveryLayer && len(s.Former) == 0 &&
			!slices.ContainsFunc(layers, func(l *layer.Layer) bool { return l.Name == name }) {
			return fmt.Errorf("a rule names %s, which is not a layer of group %s", name, p.Group.Name)
		}
	}
	for _, l := range layers {
		if err := s.check(l.Name, &l.Schema); err != nil {
			return err
		}
		schema := &l.Schema
		if p.Group.Mode == OneWay { // whose conflicts are resolved at the destination
			schema = s.compiled[l.Name].to
		}
		if err := conflict.Check(p.Group.Methods, l.Name, *schema); err != nil {
			return err
		}
	}
	return nil
}
