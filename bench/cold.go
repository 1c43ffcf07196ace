package main

// coldSuite queries PostgreSQL from a client that has no pack. The server is
// warm, for Cartouche as for PostGIS.
func coldSuite(b *bench) error {
	if b.cluster == nil {
		return nil
	}
	s := b.onPostgres()
	var joins, windows []row
	for _, i := range []int{0, 2, 3, 4, 7} {
		joins = append(joins, b.joinRow(s, pairings[i]))
	}
	for _, name := range []string{"points", "roads", "buildings"} {
		windows = append(windows, b.windowRow(s, name, "town", b.world.town()))
	}
	for _, rows := range [][]row{joins, windows} {
		for i := range rows {
			rows[i].ours.before = emptied(s.packs)
		}
	}
	return inOrder(
		func() error { return b.race("Joins on PostgreSQL, with no pack", joins) },
		func() error { return b.race("Windows on PostgreSQL, with no pack", windows) })()
}
