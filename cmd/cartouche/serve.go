package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"time"

	"cartouche/layer"
	"cartouche/queue/propagate"
	"cartouche/web"
	"cartouche/web/cartridge"
	"cartouche/web/tiles"

	"github.com/urfave/cli/v2"
)

func serveCommand(c *console) *cli.Command {
	const access, limits, cartridges, logs = "Access", "Limits", "Cartridges", "The log"
	return &cli.Command{
		Name: "serve", Usage: "publish the layers as OGC API - Features, vector tiles and a map, and the queues",
		Description: examples("serve", "serve --listen :8443 --tls-cert cert.pem --tls-key key.pem",
			"serve --public --base-url https://example.org/maps --origin '*'"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "listen", Usage: "listen on `HOST:PORT`; beyond loopback that needs a token or --public",
				Value: "127.0.0.1:8080", Category: access},
			&cli.BoolFlag{Name: "public", Usage: "let anyone read every layer, with no token", Category: access},
			&cli.BoolFlag{Name: "public-changes",
				Usage: "with --public, let anyone read the changes too, which show deleted data", Category: access},
			&cli.StringFlag{Name: "base-url", Usage: "the service's `URL` behind a proxy", Category: access},
			&cli.StringSliceFlag{Name: "host", Usage: "also answer to this host `NAME`", Category: access},
			&cli.StringSliceFlag{Name: "origin", Usage: "let pages of this `SITE` call the service, or of any with *",
				Category: access},
			allowWebhookFlag(access),
			&cli.StringFlag{Name: "tls-cert", Usage: "serve HTTPS with the certificate chain in `FILE`", Category: access},
			&cli.StringFlag{Name: "tls-key", Usage: "the certificate's private key `FILE`", Category: access},
			&cli.Int64Flag{Name: "max-body", Usage: "the most `BYTES` in a request's body",
				Value: web.DefaultMaxBody, Category: limits},
			&cli.DurationFlag{Name: "timeout", Usage: "the longest `TIME` for a request",
				Value: web.DefaultTimeout, Category: limits},
			&cli.IntFlag{Name: "max-heavy", Usage: "run at most `N` heavy queries at once",
				DefaultText: "twice the cores, up to 20", Category: limits},
			&cli.Int64Flag{Name: "query-memory", Usage: "let a query hold `BYTES`; past that it spills or is refused",
				DefaultText: "a share of 768 MiB", Category: limits},
			&cli.Int64Flag{Name: "max-spool", Usage: "keep at most `BYTES` in temporary files for slow clients",
				Value: web.DefaultMaxSpool, Category: limits},
			&cli.IntFlag{Name: "max-waiting", Usage: "keep at most `N` long polls and event streams open",
				Value: web.DefaultMaxWaiting, Category: limits},
			&cli.BoolFlag{Name: "no-background",
				Usage: "only answer requests: run no queue monitor, propagation, capture or replication", Category: limits},
			&cli.IntFlag{Name: "tile-budget", Usage: "thin a tile that passes `BYTES`",
				Value: tiles.DefaultBudget, Category: limits},
			&cli.StringFlag{Name: "functions", Usage: "publish the functions of a PostgreSQL `SCHEMA` at /functions",
				Category: cartridges},
			&cli.StringFlag{Name: "functions-db", Usage: "call them through this `URL`",
				DefaultText: "the store's", EnvVars: []string{"CARTOUCHE_FUNCTIONS_DB"}, Category: cartridges},
			&cli.StringFlag{Name: "static", Usage: "publish the files of a `FOLDER` at /static", Category: cartridges},
			&cli.StringFlag{Name: "cgi", Usage: "run the programs of a `FOLDER` at /cgi-bin", Category: cartridges},
			&cli.DurationFlag{Name: "cartridge-timeout", Usage: "the longest `TIME` for a function or a program",
				Value: cartridge.DefaultLimit, Category: cartridges},
			&cli.BoolFlag{Name: "access-log", Usage: "log every request", Category: logs},
			&cli.BoolFlag{Name: "json", Usage: "log as JSON", Category: logs},
		},
		Action: c.serve,
	}
}

func (c *console) serve(cx *cli.Context) error {
	if _, err := arguments(cx, 0, 0); err != nil {
		return err
	}
	log, location := c.logger(cx), cmp.Or(cx.String("db"), "cartouche.db")
	o := web.Options{Public: cx.Bool("public"), PublicChanges: cx.Bool("public-changes"),
		BaseURL: cx.String("base-url"), Hosts: cx.StringSlice("host"), Origins: cx.StringSlice("origin"),
		MaxBody: cx.Int64("max-body"), Timeout: cx.Duration("timeout"), MaxHeavy: cx.Int("max-heavy"),
		TileBudget: cx.Int("tile-budget"),
		MaxWaiting: cx.Int("max-waiting"), NoBackground: cx.Bool("no-background"),
		QueryMemory: cx.Int64("query-memory"), MaxSpool: cx.Int64("max-spool"),
		FunctionSchema: cx.String("functions"), FunctionDatabase: cmp.Or(cx.String("functions-db"), location),
		Static: cx.String("static"), CGI: cx.String("cgi"), CartridgeTimeout: cx.Duration("cartridge-timeout"),
		Locale: c.locale, Log: log}
	secure, err := tlsConfig(cx)
	if err != nil {
		return err
	} else if secure != nil {
		o.Hosts = append(o.Hosts, secure.Certificates[0].Leaf.DNSNames...)
	}
	if o.Webhooks, err = propagate.Allow(cx.StringSlice("allow-webhook")...); err != nil {
		return err
	}
	if host, _, err := net.SplitHostPort(cx.String("listen")); err != nil {
		return fmt.Errorf("--listen takes HOST:PORT, such as 127.0.0.1:8080: %w", err)
	} else if host != "" {
		o.Hosts = append(o.Hosts, host)
	}
	c.store.Close() // for one whose notices go to the log
	if c.store, err = layer.Open(location,
		layer.Options{Cache: c.cache, Notify: func(message string) { log.Warn(message) }}); err != nil {
		return err
	}
	c.mu.Lock()
	c.quiet = true
	c.mu.Unlock()
	service, err := web.New(cx.Context, c.store, o)
	if err != nil {
		return err
	}
	defer service.Close()
	listener, err := net.Listen("tcp", cx.String("listen"))
	if err != nil {
		return err
	}
	// Packs are not on the heap, which is so small that it would be collected
	// many times a second. Pages that are never touched take no memory.
	defer runtime.KeepAlive(make([]byte, 32<<20))
	extraGrace.Store(int64(web.ShutdownGrace + time.Second))
	return service.Serve(cx.Context, listener, secure)
}

func (c *console) logger(cx *cli.Context) *slog.Logger {
	options := &slog.HandlerOptions{}
	if cx.Bool("access-log") {
		options.Level = slog.LevelDebug
	}
	if cx.Bool("json") {
		return slog.New(slog.NewJSONHandler(c.stderr, options))
	}
	return slog.New(slog.NewTextHandler(c.stderr, options))
}

func tlsConfig(cx *cli.Context) (*tls.Config, error) {
	if cx.IsSet("tls-cert") != cx.IsSet("tls-key") {
		return nil, errors.New("--tls-cert and --tls-key go together")
	} else if !cx.IsSet("tls-cert") {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(cx.String("tls-cert"), cx.String("tls-key"))
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, err
}
