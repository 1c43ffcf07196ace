package stream

import (
	"strings"
	"testing"

	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/stream/conflict"
)

// applying returns a laptop's checkout from hq, which has a master and a copy already.
func applying() *admission {
	group := func(mode Mode) Group { return Group{Name: "g", Mode: mode, Layers: []string{"t"}} }
	known := func(name string, number int64, mode Mode) *peer {
		site := Identity{ID: "id-" + name, Name: name, Number: number, Network: "net"}
		return &peer{Peer: Peer{Group: group(mode), Site: site, Source: true}, Epoch: "epoch-" + name, Confirmed: true, Token: name}
	}
	state := &siteState{Identity: Identity{ID: "id-hq", Name: "hq", Number: 1, Network: "net"}}
	state.Names = map[int64]string{1: "hq", 2: "branch", 3: "van", 4: "distant"}
	state.Priority = []string{"hq", "chief"}
	holder := &tokenSite{token: "laptop", rights: auth.Rights{Write: []string{"t", "u"}, Replicate: []string{"g"}}}
	newcomer := Peer{Group: group(Updatable), Site: Identity{ID: "id-laptop", Name: "laptop"}, Source: true}
	return &admission{
		tokenCall: &tokenCall{tokenSite: holder, state: state}, enrols: true,
		newcomer: &peer{Peer: newcomer, Epoch: "epoch-laptop"},
		peers:    []*peer{known("branch", 2, TwoWay), known("van", 3, Updatable)},
	}
}

func TestEachCheckOfAnAdmission(t *testing.T) {
	type change = func(*admission)
	named := func(name string) change { return func(a *admission) { a.newcomer.Site.Name = name } }
	withID := func(id string) change { return func(a *admission) { a.newcomer.Site.ID = id } }
	of := func(network string) change { return func(a *admission) { a.newcomer.Site.Network = network } }
	numbered := func(number int64) change {
		return func(a *admission) { a.enrols, a.newcomer.Site.Number, a.newcomer.Site.Network = false, number, "net" }
	}
	relay := func(a *admission) { a.rights.Relay = true }
	asVan := func(a *admission) { a.token = "van" }
	oneWay := func(a *admission) { a.enrols, a.newcomer.Group.Mode = false, OneWay }
	methods := func(a *admission) { a.newcomer.Group.Methods = []conflict.Rule{{Method: conflict.Priority}} }
	const (
		damaged, anothers, thisSite = "is damaged", "which is another's", "pass for this site"
		resolved                    = "conflicts are resolved"
	)
	for name, c := range map[string]struct {
		refusal string
		changes []change
	}{
		"a plain checkout": {},
		"another group":    {"may not replicate group", []change{func(a *admission) { a.newcomer.Group.Name = "h" }}},
		"another layer":    {"may not write", []change{func(a *admission) { a.newcomer.Group.Layers = []string{"secret"} }}},

		"no id":                    {damaged, []change{withID("")}},
		"a name with a space":      {damaged, []change{named("a b")}},
		"no epoch":                 {damaged, []change{func(a *admission) { a.newcomer.Epoch = "" }}},
		"a network with a newline": {damaged, []change{of("a\nb")}},
		"a negative number":        {damaged, []change{numbered(-1)}},
		"too high a number":        {damaged, []change{numbered(layer.MaxSite + 1)}},

		"a peer's id":                  {anothers, []change{withID("id-van"), relay}},
		"a peer's epoch":               {anothers, []change{func(a *admission) { a.newcomer.Epoch = "epoch-van" }}},
		"a peer's name":                {anothers, []change{named("van"), of("other"), relay}},
		"a peer's number":              {anothers, []change{numbered(3), relay}},
		"a peer's name, to be changed": {"", []change{named("van")}},
		"the token's own peer again":   {"", []change{asVan, withID("id-van"), named("van"), numbered(3)}},
		"its name for another site":    {anothers, []change{asVan, named("van"), of("other"), relay}},
		"its name after a failed attempt": {"", []change{asVan, named("van"), of("other"), relay,
			func(a *admission) { a.peers[1].Confirmed = false }}},

		"methods for others' layers": {resolved, []change{methods}},
		"methods for its own layer":  {"", []change{methods, func(a *admission) { a.newcomer.Group.Layers = []string{"u"} }}},
		"methods for one way":        {"", []change{methods, oneWay}},
		"another priority":           {resolved, []change{func(a *admission) { a.newcomer.Group.Priority = []string{"laptop"} }}},
		"the same priority":          {"", []change{func(a *admission) { a.newcomer.Group.Priority = a.state.Priority }}},

		"this site's id":     {thisSite, []change{withID("id-hq"), relay}},
		"this site's name":   {thisSite, []change{named("hq"), oneWay}},
		"this site's number": {thisSite, []change{numbered(1), relay}},

		"a number of another network":    {"not of one network", []change{numbered(9), of("other"), relay}},
		"a number of no network":         {"not of one network", []change{numbered(9), of(""), relay}},
		"a number of its own":            {"--relay", []change{numbered(9)}},
		"a number, with relay":           {"", []change{numbered(9), relay}},
		"its own peer with a new number": {"--relay", []change{asVan, withID("id-van"), named("van"), numbered(9)}},

		"a distant site's name":      {anothers, []change{named("distant"), of("other")}},
		"that name, with relay":      {"", []change{named("distant"), of("other"), relay}},
		"a rank":                     {"the rank of site chief", []change{named("chief")}},
		"a rank, with its token":     {"", []change{named("chief"), func(a *admission) { a.token = "chief" }}},
		"a rank's name, for one way": {"", []change{named("chief"), oneWay}},
	} {
		a := applying()
		for _, change := range c.changes {
			change(a)
		}
		err := a.check()
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}

func TestAGrantMayNotRenameTheSiteOrReachOtherLayers(t *testing.T) {
	a := applying()
	tx := &siteTx{siteState: a.state}
	grant := &Grant{Destination: a.state.Identity, Cursor: &Cursor{}, Used: map[string]int64{"t": 1, "secret": 1}}
	if err := a.confineGrant(tx, grant, &a.newcomer.Group); err != nil || len(grant.Used) != 1 {
		t.Errorf("%v: %v", err, grant.Used)
	}
	grant.Destination.Name = "other"
	if a.confineGrant(tx, grant, &a.newcomer.Group) == nil {
		t.Error("the site was renamed")
	}
}
