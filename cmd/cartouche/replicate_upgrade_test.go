package main

import (
	"strings"
	"testing"
)

// Each site of format 1 has an edit that the other has not seen. One is migrated and goes
// on working, while the other still has format 1.
func TestSitesOfFormat1UpgradeOneAfterTheOther(t *testing.T) {
	for _, first := range []string{"hq", "north"} {
		t.Run(first, func(t *testing.T) {
			hq, north := storedSites(t, 1)
			early, late := hq, north
			if first == "north" {
				early, late = north, hq
			}
			early.line("alter shops --rename-column staff=crew")
			early.line("alter shops --add-column staff=text")
			early.line("update shops --id 4 --set crew=40 --set staff=many")
			if status := late.line("status"); !strings.Contains(status, "behind") {
				t.Errorf("before its migration, the status is %s", status)
			}
			north.line("link drop hq")
			north.line("link add hq " + hq.db)
			north.line("sync")
			late.line("update shops --id 5 --set crew=50")
			north.line("sync")
			north.line("compare town")
			for _, sh := range []*shell{hq, north} {
				sh.shows("export shops --where 'sdo_gid <= 5 or sdo_gid > 8' --fields sdo_gid,crew,staff",
					"sdo_gid,crew,staff", "1,12,", "2,20,", "4,40,many", "5,50,", "1099511627777,30,")
			}
		})
	}
}
