package postgis

import (
	"fmt"
	"strings"
)

// PostGIS bounds a polygon by its outer ring, so && misses an invalid one, a stray,
// where only a hole outside that ring meets the window. A window therefore fetches
// all strays too, where that does not turn a lookup in a large table into a scan.

// isStray returns the condition. As an equality, it looks rare to the planner.
func isStray(geometry string) string {
	return fmt.Sprintf("(case when st_nrings(%s) > 1 then (%[1]s ~ st_points(%[1]s))::int end) = 0", geometry)
}

// hasStrayIndex returns SQL for whether a table has a partial index of its strays.
func hasStrayIndex(oid string) string {
	return "exists (select from pg_index where indrelid = " + oid +
		" and pg_get_expr(indpred, indrelid) like '%st_points(%')"
}

// mayHaveHoles takes the name of a geometry type.
func mayHaveHoles(kind string) bool {
	return !strings.Contains(kind, "Point") && !strings.Contains(kind, "LineString")
}
