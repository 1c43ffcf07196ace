package web

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/web/internal/httpx"
)

var everyLayer = []string{layer.EveryLayer}

// checkHost keeps out a page whose own name has been pointed at this machine.
// An IP address cannot be pointed elsewhere.
func (s *Service) checkHost(r *http.Request) error {
	host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	if _, err := netip.ParseAddr(host); err == nil || strings.EqualFold(host, "localhost") || r.URL.Path == "/healthz" {
		return nil
	}
	for _, known := range s.options.Hosts {
		parent, wild := strings.CutPrefix(known, "*")
		if strings.EqualFold(host, known) || wild && strings.HasSuffix(strings.ToLower(host), strings.ToLower(parent)) {
			return nil
		}
	}
	return httpx.Errorf(http.StatusMisdirectedRequest,
		"the service does not go by the name %.80q: start it with --host or --base-url", host)
}

// checkOrigin sends CORS headers to the allowed sites, and refuses what other
// sites' pages post. It reports whether it has answered a preflight request.
func (s *Service) checkOrigin(w http.ResponseWriter, r *http.Request) (answered bool, err error) {
	h, origin := w.Header(), r.Header.Get("Origin")
	if len(s.options.Origins) > 0 {
		h.Add("Vary", "Origin")
	}
	listed := slices.ContainsFunc(s.options.Origins, func(site string) bool { return strings.EqualFold(site, origin) })
	allowed := listed || origin != "" && slices.Contains(s.options.Origins, "*")
	if allowed {
		h.Set("Access-Control-Allow-Origin", origin)
		h.Set("Access-Control-Expose-Headers",
			"Allow, Content-Crs, Content-Disposition, ETag, Idempotent-Replayed, Location, "+noticeHeader)
		if r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != "" {
			h.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
			h.Set("Access-Control-Allow-Headers",
				"Authorization, Content-Type, Content-Crs, If-Match, If-None-Match, Last-Event-ID, Idempotency-Key")
			h.Set("Access-Control-Max-Age", "3600")
			w.WriteHeader(http.StatusNoContent)
			return true, nil
		}
	}
	// A browser adds a remembered password to any site's form.
	if _, _, remembered := r.BasicAuth(); listed || allowed && !remembered || s.crossSite.Check(r) == nil {
		return false, nil
	}
	return false,
		httpx.Errorf(http.StatusForbidden, "pages of other sites may not send this: start the service with --origin")
}

// secretOf finds a request's token: a bearer's, a password, or a parameter.
func secretOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	if strings.Contains(r.URL.RawQuery, httpx.TokenParameter) {
		return r.URL.Query().Get(httpx.TokenParameter)
	}
	return ""
}

// identify settles a request's rights, and fails if it is not to be admitted.
func (s *Service) identify(r *http.Request, x *httpx.Exchange) error {
	if !s.guarded.Load() && s.live.HasTokens() {
		s.guarded.Store(true)
	}
	open := s.options.Public || s.trusts(r)
	// Where there are no tokens, a credential is meant for something in front of us.
	if secret := secretOf(r); secret != "" && s.guarded.Load() {
		token, err := s.live.Token(secret)
		if err != nil {
			return err
		}
		if token == nil {
			return httpx.Errorf(http.StatusUnauthorized, "the token is unknown, revoked or expired")
		}
		x.Token, x.Rights = token.Name, token.Rights
	} else if !open {
		return httpx.Errorf(http.StatusUnauthorized,
			"send a token (see cartouche token --help), or start the service with --public")
	}
	if open {
		x.Rights.Read = everyLayer
	}
	return nil
}

// ownRights returns a request's rights without those that a public service gives everyone.
func (s *Service) ownRights(r *http.Request) (auth.Rights, error) {
	if s.trusts(r) {
		return auth.Rights{Read: everyLayer}, nil
	}
	token, err := s.live.Token(secretOf(r))
	if token == nil {
		return auth.Rights{},
			cmp.Or(err, httpx.Errorf(http.StatusUnauthorized, "this needs a token, even where the layers are public"))
	}
	return token.Rights, nil
}

// trusts reports whether a request is from this machine to a store that has never had a token.
func (s *Service) trusts(r *http.Request) bool {
	return !s.guarded.Load() && s.options.BaseURL == "" && isLocal(r)
}

// isLocal reports whether a request comes from this machine, and not through a proxy on it.
func isLocal(r *http.Request) bool {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && client.Addr().IsLoopback() && r.Header["Forwarded"] == nil &&
		r.Header["X-Forwarded-For"] == nil && r.Header["X-Real-Ip"] == nil
}
