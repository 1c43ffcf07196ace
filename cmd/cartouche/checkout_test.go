package main

import (
	"net/http"
	"path/filepath"
	"testing"

	"cartouche/internal/testenv"
)

func TestACheckoutComesWithItsToken(t *testing.T) {
	hq := newShell(t, filepath.Join(t.TempDir(), "hq.db"))
	van := hq.at("van.db")
	hq.line("load shops.csv")
	address, _ := hq.linkToService("web", hq.db, "--read", "shops")
	hq.exits(exitFailed, "use https", "checkout", "--via", "http://maps.example.org", van.db)
	for _, rules := range []string{"--where 'staff > 3' --drop shops:kind", "--where 'staff > 8' --replace"} {
		token := hq.line("checkout --via " + address + " " + rules + " van.db")
		t.Setenv("CARTOUCHE_SECRETS", t.TempDir()) // as on another machine
		van.exits(exitFailed, "401", "--db", van.db, "sync")
		van.stdin = token + "\n"
		van.line("link add hq " + address + " --secret-stdin")
		van.line("update shops --id 2 --set 'staff=20'")
		testenv.Eventually(t, "the service knows the token", func() bool {
			request := testenv.Must(http.NewRequest(http.MethodGet, address+"/export/shops", nil))
			request.Header.Set("Authorization", "Bearer "+token)
			response := testenv.Must(http.DefaultClient.Do(request))
			defer response.Body.Close()
			return response.StatusCode == http.StatusForbidden
		})
		van.line("sync")
		van.line("compare van")
		hq.shows("export shops --where 'sdo_gid = 2' --fields staff", "staff", "20")
	}
}

func TestSeveralRulesMustAllHold(t *testing.T) {
	sh := embedded(t)
	sh.write("stops.csv", "n,lon,lat", "1,1,1", "2,2,2", "3,3,3")
	sh.ok("load", "stops.csv")
	sh.exits(exitFailed, "--rule stops", "checkout", "--rule", "stops: n = 1) or (true", "--rule", "stops: n > 1", "bad.db")
	sh.ok("checkout", "--rule", "stops: n = 1 or n = 2", "--rule", "stops: n > 1", "field.db")
	sh.prints("n 2", "--db", "field.db", "export", "stops", "--fields", "n")
}
