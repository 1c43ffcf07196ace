package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// ShutdownGrace is how long Serve lets running requests finish.
const ShutdownGrace = 15 * time.Second

// Serve answers on a listener, with TLS unless config is nil, until ctx ends.
// It closes the listener. It refuses to serve other machines unless the store
// has a token or the service is public.
func (s *Service) Serve(ctx context.Context, listener net.Listener, config *tls.Config) error {
	defer listener.Close()
	address, _ := listener.Addr().(*net.TCPAddr)
	exposed := address == nil || !address.IP.IsLoopback()
	if (exposed || s.options.BaseURL != "") && !s.options.Public && !s.guarded.Load() {
		return errors.New("other machines could reach this address, and the store has no token: " +
			"issue one with `cartouche token issue`, or let anyone read every layer with --public")
	}
	server := &http.Server{Handler: s, TLSConfig: config,
		ErrorLog:          slog.NewLogLogger(s.options.Log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: min(10*time.Second, s.options.Timeout), ReadTimeout: s.options.Timeout,
		IdleTimeout:  2 * time.Minute,
		WriteTimeout: s.options.Timeout + 2*time.Second, // time to say that the time is up
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		}}
	scheme, failed := "http", make(chan error, 1)
	if config == nil {
		go func() { failed <- server.Serve(gatheringListener{listener}) }()
	} else {
		scheme = "https"
		go func() { failed <- server.ServeTLS(listener, "", "") }()
	}
	s.options.Log.Info("serving", "url", fmt.Sprintf("%s://%s/", scheme, listener.Addr()),
		"map", fmt.Sprintf("%s://%s/map/", scheme, listener.Addr()),
		"store", s.live.Store().Location(), "needs_token", s.guarded.Load() && !s.options.Public)
	if exposed && config == nil && s.guarded.Load() && s.options.BaseURL == "" {
		s.options.Log.Warn(
			"tokens will cross the network in the clear: use --tls-cert and --tls-key, or a proxy with --base-url")
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.options.Log.Info("stopping", "running", s.metrics.running.Load())
	s.stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), ShutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		s.options.Log.Warn("breaking off requests", "running", s.metrics.running.Load())
	}
	return server.Close()
}
