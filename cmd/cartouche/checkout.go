package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"cartouche"
	"cartouche/crs"
	"cartouche/layer"
	"cartouche/link"
	"cartouche/query"
	"cartouche/sdo"
	"cartouche/stream"

	"github.com/urfave/cli/v2"
)

func checkoutCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "checkout", Usage: "make a copy of one area in a file, to edit offline and sync later", ArgsUsage: "FILE",
		Description: examples(`checkout --in districts --where "name = 'Centre'" field.db`, "--db field.db sync",
			"checkout --layers roads,shops --bbox 4.85,52.35,4.92,52.39 --read-only --every 1h kiosk.db",
			"checkout --bbox 4.85,52.35,4.92,52.39 --drop shops:rent --via https://maps.example.org van-7.db"),
		Flags: setupFlags(
			&cli.StringFlag{Name: "layers", Usage: "the layers: `NAME,…`", DefaultText: "all"},
			&cli.StringFlag{Name: "from", Usage: "the master, if it is not this store: a `LINK` or a URL"},
			&cli.StringFlag{Name: "via", Usage: "have the copy sync through this store's service at a `URL`, and print a token that reaches only the copy's area and columns"}),
		Action: c.checkout,
	}
}

func (c *console) checkout(cx *cli.Context) error {
	args, err := arguments(cx, 1, 1)
	if err != nil {
		return err
	}
	if err := exclusive(cx, "from", "via"); err != nil {
		return err
	}
	file := args[0]
	if strings.Contains(file, "://") {
		return errors.New("a checkout goes to a file: for a copy in a database, use `cartouche replicate add`")
	} else if err := cartouche.CheckLocation(file); err != nil {
		return err
	}
	s, err := c.setup(cx, cmp.Or(cx.String("name"), stream.NameOf(file)), commaList(cx.String("layers")), stream.Updatable)
	if err != nil {
		return err
	}
	s.Pull = true
	if cx.IsSet("from") {
		s.Link, err = link.Resolve(cx.Context, c.store, cx.String("from"))
	} else if err = c.store.CheckFeed(cx.Context); !errors.Is(err, layer.ErrNoFeed) {
		s.Link, err = link.Parse(cmp.Or(cx.String("db"), "cartouche.db"))
	}
	if err != nil {
		return err
	}
	outcome, token, err := c.makeCheckout(cx, file, s)
	if err != nil {
		return err
	}
	if cx.Bool("json") {
		return c.printJSON(struct {
			stream.Outcome
			Token string `json:"token,omitempty"`
		}{outcome, token})
	}
	c.reportHandedIn(outcome)
	next := "Edit it, and exchange changes"
	if outcome.Mode == stream.ReadOnly {
		next = "It is read-only. Refresh it"
	}
	done := fmt.Sprintf("%s has %s of %s. %s with: cartouche --db %s sync",
		file, counted(outcome.Features, "feature"), strings.Join(outcome.Layers, ", "), next, shellWords(args))
	if token == "" {
		_, err = fmt.Fprintln(c.stdout, harmless(done))
		return err
	}
	c.notify(done)
	c.notify(fmt.Sprintf("the file does not hold this token; on another machine, give it to: cartouche --db %s link add %s --secret-stdin",
		shellWords(args), shellWords([]string{outcome.Link, cx.String("via")})))
	_, err = fmt.Fprintln(c.stdout, token)
	return err
}

// makeCheckout also returns the token of --via.
func (c *console) makeCheckout(cx *cli.Context, file string, s stream.Setup) (stream.Outcome, string, error) {
	if !cx.IsSet("via") {
		outcome, err := stream.Checkout(cx.Context, file, s, c.nodeOptions())
		return outcome, "", err
	}
	service, err := link.Parse(cx.String("via"))
	if err != nil {
		return stream.Outcome{}, "", err
	}
	return c.node().CheckoutVia(cx.Context, file, s, service)
}

// subset reads the rules and transformations of setupFlags.
func (c *console) subset(cx *cli.Context) (s stream.Subset, err error) {
	s = stream.Subset{Where: map[string]string{}, Drop: map[string][]string{}, Rename: map[string]map[string]string{}}
	if cx.IsSet("where") && !cx.IsSet("in") {
		s.Where[layer.EveryLayer] = cx.String("where")
	}
	for _, flag := range [...][2]string{{"rule", "CONDITION"}, {"drop", "COLUMN,…"}, {"rename", "OLD=NEW"}} {
		for _, text := range cx.StringSlice(flag[0]) {
			name, rest, _ := strings.Cut(text, ":")
			name, rest = strings.TrimSpace(name), strings.TrimSpace(rest)
			old, to, _ := strings.Cut(rest, "=")
			switch {
			case name == "" || rest == "" || flag[0] == "rename" && strings.TrimSpace(to) == "" || flag[0] != "rule" && name == layer.EveryLayer:
				return s, fmt.Errorf("--%s takes LAYER:%s, not %.60q", flag[0], flag[1], text)
			case flag[0] == "drop":
				s.Drop[name] = append(s.Drop[name], commaList(rest)...)
			case flag[0] == "rename":
				if s.Rename[name] == nil {
					s.Rename[name] = map[string]string{}
				}
				s.Rename[name][strings.TrimSpace(old)] = strings.TrimSpace(to)
			default:
				if err := s.AddRule(name, rest); err != nil {
					return s, fmt.Errorf("--rule %s: %w", name, err)
				}
			}
		}
	}
	region, system, err := c.region(cx)
	if err != nil || region.IsNull() {
		return s, err
	}
	s.Region = region.AppendWKB(nil)
	if system != nil {
		s.RegionCRS = system.String()
	}
	return s, nil
}

// region returns the shape of --in, --bbox or --wkt, and its coordinate system, which is nil for each layer's own.
func (c *console) region(cx *cli.Context) (region sdo.Geometry, system *crs.CRS, err error) {
	if err := errors.Join(exclusive(cx, "in", "bbox", "wkt"), exclusive(cx, "in", "crs")); err != nil {
		return region, nil, err
	}
	if cx.String("crs") != "" {
		if system, err = crs.Parse(cx.String("crs")); err != nil {
			return region, nil, err
		}
	}
	switch {
	case cx.IsSet("wkt"):
		region, named, err := parseWKT(cx.String("wkt"))
		return region, cmp.Or(named, system), err
	case cx.IsSet("bbox"):
		box, err := query.ParseBox(cx.String("bbox"))
		if err != nil {
			return region, nil, err
		}
		lonLat, _ := crs.Parse("EPSG:4326") // with no system, a west above the east can only mean that
		region, err = crs.BoxShape(*box, cmp.Or(system, lonLat))
		return region, system, err
	case cx.IsSet("in"):
		return c.regionOfFeatures(cx)
	}
	return region, system, nil
}

// regionOfFeatures returns the union of the features of --in.
func (c *console) regionOfFeatures(cx *cli.Context) (region sdo.Geometry, system *crs.CRS, err error) {
	name := cx.String("in")
	if _, missing := os.Stat(name); missing != nil && !strings.Contains(name, ":") && link.IsName(cx.String("from")) {
		name = cx.String("from") + ":" + name // the source's layer
	}
	layers, closeAll, err := c.openLayers(cx, []string{name})
	defer closeAll()
	if err == nil {
		system, err = crs.Of(layers[0])
	}
	if err == nil {
		region, err = (&query.Window{Layer: layers[0], In: layers[0], InWhere: cx.String("where")}).Shape(cx.Context, system)
	}
	if err == nil && region.IsEmpty() {
		err = fmt.Errorf("the area is empty, since no feature of %s is chosen", name)
	}
	return region, system, err
}
