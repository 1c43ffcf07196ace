package stream

import (
	"context"
	"fmt"
	"math"
	"slices"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream/conflict"
)

// Records name layers and columns as their site had them. So a site keeps a history of
// the changes to its layers, and a packet says which of them its sender knew of. Going
// back through the others tells which column an edit meant, or that this one is gone.

// alteration is a change to a layer, in a site's history.
type alteration struct {
	Operation lcr.Operation `json:"operation"`
	// Layer is the name that the layer has now, or had when it was dropped.
	Layer string `json:"layer"`
	// To names the column that changed, or the renamed layer, and From has a former name.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Fields are all those of a replaced layer, or the one that was added.
	Fields []sdo.Field `json:"fields,omitempty"`
	CRS    string      `json:"crs,omitempty"`
	// Rewrite marks an AddColumn that takes the place of the column with its name.
	Rewrite bool `json:"rewrite,omitempty"`
	// Dots place it for masters: one for each site that made it, or none if all know of it.
	Dots []conflict.Dot `json:"dots,omitempty"`
	// SCN places it for copies. It is 0 until the change is captured.
	SCN int64 `json:"scn"`
}

// refill is the operation of an alteration in which a copy replaced a layer's features.
const refill = lcr.Insert

// inherited is the SCN of an alteration that came with a copy of the layers.
const inherited = -1

func alterationOf(r *lcr.Record) alteration {
	a := alteration{Operation: r.Operation, Layer: r.Layer, To: r.Column, Rewrite: r.IsRewrite()}
	switch r.Operation {
	case lcr.Rename:
		a.From, a.To = r.From, r.Layer
	case lcr.RenameColumn:
		a.From = r.From
	case lcr.AddColumn:
		if at := r.Schema.Index(r.Column); at >= 0 {
			a.Fields = []sdo.Field{r.Schema.Fields[at]}
		}
	case lcr.Replace:
		a.Fields = r.Schema.Fields
	case lcr.SetCRS:
		a.CRS = r.Schema.CRS
		if at := r.Schema.Index(r.Column); at >= 0 {
			a.CRS = r.Schema.CRSOf(at)
		}
	}
	return a
}

func (a *alteration) String() string {
	if a.Rewrite {
		return fmt.Sprintf("rewrote column %s of layer %s", a.To, a.Layer)
	}
	switch a.Operation {
	case lcr.Create:
		return "made layer " + a.Layer
	case lcr.Replace, refill:
		return "replaced layer " + a.Layer
	case lcr.Drop:
		return "dropped layer " + a.Layer
	case lcr.Rename:
		return fmt.Sprintf("renamed layer %s to %s", a.From, a.To)
	case lcr.AddColumn:
		return fmt.Sprintf("added column %s to layer %s", a.To, a.Layer)
	case lcr.DropColumn:
		return fmt.Sprintf("dropped column %s of layer %s", a.To, a.Layer)
	case lcr.RenameColumn:
		return fmt.Sprintf("renamed column %s of layer %s to %s", a.From, a.Layer, a.To)
	case lcr.SetCRS:
		return "changed the coordinate system of layer " + a.Layer
	}
	return "changed layer " + a.Layer + " with its triggers off"
}

func (a *alteration) isOnColumn() bool {
	return a.Operation == lcr.AddColumn || a.Operation == lcr.DropColumn || a.Operation == lcr.RenameColumn ||
		a.Operation == lcr.SetCRS && a.To != ""
}

// isTotal reports whether nothing of the layer need be as it was before.
func (a *alteration) isTotal() bool {
	return a.Operation == lcr.Create || a.Operation == lcr.Replace || a.Operation == lcr.Drop
}

// repeats reports whether two changes to one layer leave it the same.
func (a *alteration) repeats(o *alteration) bool {
	return a.Operation == o.Operation && a.From == o.From && a.To == o.To && a.CRS == o.CRS &&
		slices.Equal(a.Fields, o.Fields) &&
		a.Rewrite == o.Rewrite && a.Operation != lcr.Create && a.Operation != lcr.Replace
}

// opensRewrite reports whether a record is the first of a rewrite's two. The second stands for both.
func opensRewrite(r *lcr.Record) bool { return r.Operation == lcr.DropColumn && r.IsRewrite() }

// commutes reports whether two changes to one layer can be made in either order.
func (a *alteration) commutes(o *alteration) bool {
	switch {
	case a.isTotal() || o.isTotal():
		return false
	case a.isOnColumn() && o.isOnColumn():
		return a.To != o.To && a.To != o.From && a.From != o.To && (a.From == "" || a.From != o.From)
	}
	return a.Operation != o.Operation || a.isOnColumn() != o.isOnColumn()
}

// Knowledge says which of a site's changes to layers its peer knew of, at some records.
type Knowledge struct {
	// Clocks are a master's.
	Clocks clocks `json:"clocks,omitempty"`
	// SCN is how far a copy had applied its master's feed.
	SCN int64 `json:"scn,omitempty"`
}

// knew reports whether a peer knew of an alteration to what it calls a layer. With
// no knowledge, names count as they are.
func (p *peer) knew(k *Knowledge, a *alteration, layer string) bool {
	switch {
	case k == nil:
		return true
	case p.Group.Mode != TwoWay:
		return a.SCN != 0 && a.SCN <= k.SCN
	case a.Operation == lcr.Rename:
		layer = a.To
	}
	return len(a.Dots) == 0 || slices.ContainsFunc(a.Dots, func(dot conflict.Dot) bool { return k.Clocks.has(layer, dot) })
}

// knows returns what the peer knows at least, in all that it has yet to send.
func (p *peer) knows() *Knowledge {
	k := &Knowledge{SCN: p.Heard}
	if p.Applied != nil && p.Applied.Epoch == p.Epoch {
		k.Clocks = p.Applied.Clocks
	} else if p.Opening != nil {
		k.Clocks = p.Opening.Clocks
	}
	return k
}

// keptAlterations is how many stay in a history although all neighbours know of them.
// They are for a master from farther off that is connected later.
const keptAlterations = 64

// remember adds a change to the history.
func (tx *siteTx) remember(ctx context.Context, a alteration) error {
	switch a.Operation {
	case lcr.Bulk:
		return nil
	case lcr.Drop:
		tx.History = slices.DeleteFunc(tx.History, func(o alteration) bool {
			return o.Layer == a.Layer && o.Operation != lcr.Rename && o.Operation != lcr.Drop
		})
	case lcr.Rename:
		for i := range tx.History {
			if o := &tx.History[i]; o.Layer == a.From && o.Operation != lcr.Drop {
				o.Layer = a.To
			}
		}
	}
	tx.History = append(tx.History, a)
	spare := len(tx.History) - keptAlterations
	if spare <= 0 {
		return nil
	}
	peers, err := readPeers(ctx, tx.Conn())
	old := slices.DeleteFunc(slices.Clone(tx.History[:spare]), func(a alteration) bool {
		return !slices.ContainsFunc(peers, func(p *peer) bool {
			return tx.shares(p, a.Layer) && p.sendsEdits() && (a.SCN > p.Sent.SCN || !p.knew(p.knows(), &a, a.Layer))
		})
	})
	tx.History = append(old, tx.History[spare:]...)
	return err
}

// shares reports whether a peer's group has a layer, perhaps under a former name.
func (state *siteState) shares(p *peer, name string) bool {
	return covers(p.Group.Layers, name) ||
		slices.ContainsFunc(p.Group.Layers, func(former string) bool { return current(state.Former, former) == name })
}

// placeAlterations gives an SCN to those of the last transaction that applied any.
func (state *siteState) placeAlterations(scn int64) {
	for i := range state.History {
		if state.History[i].SCN == 0 {
			state.History[i].SCN = scn
		}
	}
}

// layerMeant returns the present name of what the peer calls a layer, and the
// alteration that dropped it, if the peer did not know of one.
func (rc *receiver) layerMeant(name string) (string, *alteration) {
	for i := range rc.History {
		a := &rc.History[i]
		if a.Operation == lcr.Rename && a.From == name && !rc.peer.knew(rc.knowledge, a, name) {
			name = a.To
		} else if a.Operation == lcr.Drop && a.Layer == name && !rc.peer.knew(rc.knowledge, a, name) {
			return name, a
		}
	}
	return name, nil
}

// missed returns the alterations to a layer that the peer, which has another name for it, did not know of.
func (rc *receiver) missed(name, theirs string) (missed []*alteration) {
	for i := range rc.History {
		if a := &rc.History[i]; a.Layer == name && a.Operation != lcr.Drop && !rc.peer.knew(rc.knowledge, a, theirs) {
			missed = append(missed, a)
		}
	}
	return missed
}

// nameBefore returns what a field was called before some alterations, or "" if it is
// not a column of that time. One that was only added keeps its name, since the
// peer may have added it too.
func nameBefore(alterations []*alteration, field sdo.Field) string {
	for _, a := range slices.Backward(alterations) {
		switch {
		case a.Operation == lcr.RenameColumn && a.To == field.Name:
			field.Name = a.From
		case a.Operation == lcr.RenameColumn && a.From == field.Name,
			(a.Operation == lcr.DropColumn || a.Rewrite) && a.To == field.Name,
			a.Operation == lcr.Replace && !slices.Contains(a.Fields, field):
			return ""
		}
	}
	return field.Name
}

// reconcile refuses another master's change to a layer if this site has one that the
// other did not know of, and the two depend on their order. It reports whether the
// change has been made here too.
func (rc *receiver) reconcile(name string, c change) (made bool, err error) {
	theirs, missed := alterationOf(c.Record), rc.missed(name, c.Layer)
	if c.Operation == lcr.Rename {
		missed = rc.missed(name, c.From)
	}
	if c.dropped != nil {
		missed = []*alteration{c.dropped}
	}
	for _, ours := range missed {
		switch {
		case ours.repeats(&theirs):
			ours.Dots, made = append(ours.Dots, c.Dot), true
		case !ours.commutes(&theirs):
			other := rc.Name
			if len(ours.Dots) > 0 {
				other = rc.siteOf(ours.Dots[0])
			}
			return false, rc.needsRecopy("%s %s, and %s %s, before either knew of the other",
				c.Origin, &theirs, other, ours)
		}
	}
	return made, nil
}

// lacking returns the changes to a layer in one master's history that another has not
// had. That one has a history too, which may have been cut short, and has seen some edits.
func lacking(history []alteration, name string, others []alteration, seen map[int64]int64) (lacked []alteration) {
	oldest := int64(math.MaxInt64)
	var had []conflict.Dot
	for _, a := range others {
		for _, dot := range a.Dots {
			had, oldest = append(had, dot), min(oldest, dot.Time)
		}
	}
	if len(others) < keptAlterations {
		oldest = 0
	}
	for _, a := range history {
		known := slices.ContainsFunc(a.Dots, func(dot conflict.Dot) bool {
			return slices.Contains(had, dot) || (dot.Time < oldest || a.Operation == refill) && dot.Time <= seen[dot.Site]
		})
		if a.Layer == name && len(a.Dots) > 0 && !known {
			lacked = append(lacked, a)
		}
	}
	return lacked
}

// divergence returns the changes that lead from a master's layer to that of the source
// of a new copy: its own that the source lacks, undone, and then the source's.
func (state *siteState) divergence(name string, source *Grant) []alteration {
	steps := lacking(state.History, name, source.Metadata.History, source.seen(name))
	slices.Reverse(steps)
	for i := range steps {
		if a := &steps[i]; a.Operation == lcr.RenameColumn {
			a.From, a.To = a.To, a.From
		}
	}
	return append(steps, lacking(source.Metadata.History, name, state.History, state.track(name).Seen)...)
}

// columnsOf returns the names that some alterations bear on, with layer.EveryLayer for all.
func columnsOf(alterations ...alteration) (names []string) {
	for _, a := range alterations {
		if a.isOnColumn() {
			names = union(names, []string{a.From, a.To})
		} else if a.Operation != lcr.Bulk {
			names = union(names, []string{layer.EveryLayer})
		}
	}
	return names
}

// changedColumns returns the columns of each layer that have changed since a copy last
// heard from this site, under the names of both.
func (state *siteState) changedColumns(heard int64, s *subsetFilter) map[string][]string {
	changed := map[string][]string{}
	for _, a := range state.History {
		if a.SCN == 0 || a.SCN > heard {
			changed[a.Layer] = union(changed[a.Layer], append(columnsOf(a), s.outward(a.Layer, a.To)))
		}
	}
	return changed
}
