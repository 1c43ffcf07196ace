package main

import (
	"strings"
	"testing"
)

func TestTokenCommands(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.ok("load", "shops.csv")
		sh.exits(exitFailed, "--read", "token", "issue", "site")
		secret := strings.TrimSpace(sh.ok("token", "issue", "site", "--read", "shops", "--days", "2"))
		sh.exits(exitDone, "no layer", "token", "issue", "editor", "--write", "shop")
		if list := sh.ok("token", "list") + sh.ok("token", "list", "--json"); strings.Contains(list, secret) || !strings.Contains(list, `"read":["shops"]`) {
			sh.Errorf("the list is %s", list)
		}
		sh.ok("token", "revoke", "site")
		sh.ok("token", "revoke", "editor")
		sh.prints("[]", "token", "list", "--json")
	})
}

func TestServeRefusesWhatIsUnsafeOrWrong(t *testing.T) {
	sh := embedded(t)
	sh.exits(exitFailed, "cartouche.db", "serve", "--listen", "127.0.0.1:0")
	sh.ok("load", "shops.csv")
	sh.exits(exitFailed, "--public", "serve", "--listen", "127.0.0.1:0", "--base-url", "https://example.org")
	sh.exits(exitFailed, "HOST:PORT", "serve", "--listen", "8080")
	sh.exits(exitFailed, "go together", "serve", "--tls-cert", "cert.pem")
	sh.exits(exitFailed, "origin", "serve", "--origin", "example.org")
}
