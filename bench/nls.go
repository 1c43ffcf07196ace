package main

// nlsSuite sets Cartouche with a locale against Cartouche without one.
func nlsSuite(b *bench) error {
	localized := func(name, layer string) row {
		args := []string{"export", layer, "--fields", attributesOnly}
		plain := b.query(b.embedded(), []string{layer}, args...)
		plain.name = "no locale"
		german := b.query(b.embedded(), []string{layer}, append(args, "--nls", "NLS_LANG=GERMAN_GERMANY")...)
		return row{name: name, ours: german, rivals: []entry{plain}}
	}
	return b.race("With a locale", []row{localized("1M rows of CSV", "points_1m"), localized("start-up: 10 rows of CSV", "parks")})
}
