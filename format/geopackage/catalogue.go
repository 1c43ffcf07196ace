package geopackage

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"cartouche/crs"
	"cartouche/sdo"
)

// The standard's own tables.
const (
	coreTables = `
CREATE TABLE IF NOT EXISTS gpkg_spatial_ref_sys (srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY,
	organization TEXT NOT NULL, organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
CREATE TABLE IF NOT EXISTS gpkg_contents (table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE,
	description TEXT DEFAULT '', last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
	min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER,
	CONSTRAINT fk_gc_r_srs_id FOREIGN KEY (srs_id) REFERENCES gpkg_spatial_ref_sys(srs_id));
CREATE TABLE IF NOT EXISTS gpkg_geometry_columns (table_name TEXT NOT NULL, column_name TEXT NOT NULL,
	geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL, z TINYINT NOT NULL, m TINYINT NOT NULL,
	CONSTRAINT pk_geom_cols PRIMARY KEY (table_name, column_name), CONSTRAINT uk_gc_table_name UNIQUE (table_name),
	CONSTRAINT fk_gc_tn FOREIGN KEY (table_name) REFERENCES gpkg_contents(table_name),
	CONSTRAINT fk_gc_srs FOREIGN KEY (srs_id) REFERENCES gpkg_spatial_ref_sys (srs_id));
CREATE TABLE IF NOT EXISTS gpkg_extensions (table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL,
	definition TEXT NOT NULL, scope TEXT NOT NULL, CONSTRAINT ge_tce UNIQUE (table_name, column_name, extension_name))`

	schemaExtension = `
CREATE TABLE IF NOT EXISTS gpkg_data_columns (table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT, title TEXT,
	description TEXT, mime_type TEXT, constraint_name TEXT,
	CONSTRAINT pk_gdc PRIMARY KEY (table_name, column_name), CONSTRAINT gdc_tn UNIQUE (table_name, name));
CREATE TABLE IF NOT EXISTS gpkg_data_column_constraints (constraint_name TEXT NOT NULL, constraint_type TEXT NOT NULL, value TEXT,
	min NUMERIC, min_is_inclusive BOOLEAN, max NUMERIC, max_is_inclusive BOOLEAN, description TEXT,
	CONSTRAINT gdcc_ntv UNIQUE (constraint_name, constraint_type, value));
INSERT INTO gpkg_extensions SELECT column1, NULL, 'gpkg_schema', 'http://www.geopackage.org/spec120/#extension_schema', 'read-write'
	FROM (VALUES ('gpkg_data_columns'), ('gpkg_data_column_constraints'))
	WHERE NOT EXISTS (SELECT 1 FROM gpkg_extensions WHERE table_name = column1)`
)

// register describes the writer's table and its index in the catalogue.
func (w *writer) register(db *database) {
	db.exec(coreTables)
	wgs84, err := crs.Parse("EPSG:4326")
	db.check(err)
	if db.err != nil {
		return
	}
	db.addSystem("Undefined Cartesian SRS", -1, "NONE", "undefined")
	db.addSystem("Undefined geographic SRS", 0, "NONE", "undefined")
	db.addSystem(wgs84.Name(), 4326, "EPSG", wgs84.WKT())
	if w.system != nil {
		organization, _ := w.system.Code()
		organization = cmp.Or(organization, "NONE")
		db.addSystem(w.system.Name(), w.srsID, organization, w.system.WKT())
		if db.text("SELECT 1 FROM gpkg_spatial_ref_sys WHERE srs_id = ?1 AND organization_coordsys_id = ?1 AND "+
			"upper(organization) = ?2", w.srsID, organization) == "" {
			db.check(fmt.Errorf("%s gives the id %d to another CRS: write to a new file", w.target, w.srsID))
		}
	}
	db.query(`INSERT INTO gpkg_contents (table_name, data_type, identifier)
		VALUES (?1, 'attributes', (SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM gpkg_contents WHERE identifier = ?1)))`, nil, w.layer)
	for _, c := range w.columns {
		if c.Type == sdo.JSON {
			db.exec(schemaExtension)
			db.query("INSERT INTO gpkg_data_columns (table_name, column_name, mime_type) VALUES (?, ?, 'application/json')",
				nil, w.layer, c.Name)
		}
	}
	if w.geometry == "" {
		return
	}
	db.query("UPDATE gpkg_contents SET data_type = 'features', srs_id = ? WHERE table_name = ?", nil, w.srsID, w.layer)
	if box := w.tally.Box; !box.IsEmpty() {
		db.query("UPDATE gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ? WHERE table_name = ?",
			nil, box.MinX, box.MinY, box.MaxX, box.MaxY, w.layer)
	}
	some, all := w.tally.Ordinates()
	presence := func(ordinate sdo.Dims) int64 { // prohibited, mandatory or optional
		return int64((2*(some&ordinate) - all&ordinate) / ordinate)
	}
	db.query("INSERT INTO gpkg_geometry_columns VALUES (?, ?, ?, ?, ?, ?)",
		nil, w.layer, w.geometry, w.geometryType(), w.srsID, presence(sdo.XYZ), presence(sdo.XYM))
	if w.hasIndex() {
		db.registerIndex(w.layer, w.key, w.geometry)
	}
}

// addSystem adds a CRS, unless its id is there.
func (db *database) addSystem(name string, id int64, organization, definition string) {
	columns, values := "srs_name, srs_id, organization, organization_coordsys_id, definition", "?1, ?2, ?3, ?2, ?4"
	if db.text("SELECT 1 FROM pragma_table_info('gpkg_spatial_ref_sys') WHERE name = 'definition_12_063'") != "" {
		columns, values = columns+", definition_12_063", values+", 'undefined'"
	}
	db.query("INSERT OR IGNORE INTO gpkg_spatial_ref_sys ("+columns+") VALUES ("+values+")", nil, name, id,
		organization, definition)
}

// dropLayer removes a layer, if there is one of that name, and all that describes it.
func (db *database) dropLayer(layer string) {
	switch holds := strings.ToLower(db.text("SELECT data_type FROM gpkg_contents WHERE table_name = ? COLLATE NOCASE",
		layer)); holds {
	case "features", "attributes", "aspatial":
	case "":
		if db.has(layer) {
			db.check(fmt.Errorf("the GeoPackage has a table %q that is not a layer: choose another name for the layer",
				layer))
		}
		return
	default:
		db.check(fmt.Errorf("the GeoPackage's %q holds %s, not features: choose another name for the layer", layer, holds))
	}
	if geometry, _ := db.geometryColumn(layer); geometry != "" {
		db.exec("DROP TABLE IF EXISTS " + sqlite3.QuoteIdentifier(indexName(layer, geometry)))
	}
	if kind := db.text("SELECT type FROM sqlite_schema WHERE name = ? COLLATE NOCASE AND type IN ('table', 'view')",
		layer); kind != "" {
		db.exec("DROP " + kind + " " + sqlite3.QuoteIdentifier(layer))
	}
	if db.has("gpkg_metadata") && db.has("gpkg_metadata_reference") {
		db.query(`DELETE FROM gpkg_metadata WHERE id IN (
			SELECT md_file_id FROM gpkg_metadata_reference WHERE table_name = ?1 COLLATE NOCASE
			EXCEPT SELECT md_file_id FROM gpkg_metadata_reference WHERE table_name IS NOT ?1 COLLATE NOCASE
			EXCEPT SELECT md_parent_id FROM gpkg_metadata_reference WHERE table_name IS NOT ?1 COLLATE NOCASE)`, nil, layer)
	}
	for _, table := range [...]string{"gpkg_geometry_columns", "gpkg_extensions", "gpkg_data_columns",
		"gpkg_metadata_reference", "gpkg_ogr_contents", "gpkg_contents"} {
		if db.has(table) {
			db.query("DELETE FROM "+table+" WHERE table_name = ? COLLATE NOCASE", nil, layer)
		}
	}
}
