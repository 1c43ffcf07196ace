// Package esrijson reads the feature sets of the ArcGIS REST API: what a query
// gives for f=json, and what the tool Features To JSON writes.
package esrijson

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/format/internal/esri"
	"cartouche/format/internal/jsonfeature"
	"cartouche/format/internal/stream"
	"cartouche/sdo"
)

// Format is Esri JSON. Its files are mostly named .json: see Recognize.
var Format = format.Format{Name: "esrijson", Extensions: []string{".esrijson"}, Open: open}

// Recognize reports whether JSON that begins so is Esri's.
func Recognize(head []byte) bool {
	c := jsonfeature.Cursor{Data: head}
	c.Accept('[')
	var esri, other bool
	look(&c, 0, &esri, &other)
	return esri && !other
}

// look goes through an object, its first feature and that one's geometry, as far as
// the text goes, for members that only Esri's JSON has and ones that it never has.
func look(c *jsonfeature.Cursor, depth int, esri, other *bool) {
	for more := c.Enter('{'); more && !*other; more = c.More('}') {
		switch string(c.Key()) {
		case "geometryType", "spatialReference", "objectIdFieldName", "displayFieldName", "attributes",
			"points", "paths", "rings", "curvePaths", "curveRings", "error", "layers":
			*esri = true
		case "x":
			*esri = *esri || depth > 0
		case "type":
			name := c.Raw()
			*other = bytes.HasPrefix(name, []byte(`"Feature`)) && string(name) != `"Feature Layer"`
			continue
		case "coordinates":
			*other = depth > 0
		case "features", "geometry":
			first := *c
			first.Accept('[')
			if depth < 2 && first.Peek() == '{' {
				look(&first, depth+1, esri, other)
			}
		}
		if !*other {
			c.Raw()
		}
	}
}

// declaredFields reads a feature set's list of them.
func declaredFields(members jsonfeature.Collection) (fields []sdo.Field, _ error) {
	c := jsonfeature.Cursor{Data: members["fields"]}
	if c.Peek() != '[' {
		return nil, nil
	}
	for more := c.Enter('['); more; more = c.More(']') {
		var f sdo.Field
		known := false
		for more := c.Enter('{'); more; more = c.More('}') {
			switch string(c.Key()) {
			case "name":
				f.Name = strings.ToValidUTF8(string(c.Text()), "_")
			case "type":
				f.Type, known = fieldTypes[string(c.Text())]
			default:
				c.Raw()
			}
		}
		if known {
			fields = append(fields, f)
		}
	}
	return fields, c.Err
}

// fieldTypes leaves out those whose values must show their type.
var fieldTypes = map[string]sdo.Type{
	"esriFieldTypeOID": sdo.Integer, "esriFieldTypeSmallInteger": sdo.Integer, "esriFieldTypeInteger": sdo.Integer,
	"esriFieldTypeBigInteger": sdo.Integer, "esriFieldTypeSingle": sdo.Real, "esriFieldTypeDouble": sdo.Real,
	"esriFieldTypeString": sdo.Text, "esriFieldTypeGUID": sdo.Text, "esriFieldTypeGlobalID": sdo.Text,
	"esriFieldTypeXML": sdo.Text, "esriFieldTypeTimeOnly": sdo.Text, "esriFieldTypeDateOnly": sdo.Date,
	"esriFieldTypeDate": sdo.Instant, "esriFieldTypeTimestampOffset": sdo.Instant,
}

type source struct{ *jsonfeature.Source }

func open(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
	text := func() (*stream.Reader, error) { return stream.Open(path, options.Encoding) }
	var usual ordinates // the first pass does not need it
	s, err := jsonfeature.Survey(ctx, text, jsonfeature.Dialect{
		NewParser:    func() jsonfeature.Parser { return &parser{usual: usual} },
		CRS:          systemOf,
		Milliseconds: true,
	})
	if err != nil {
		return nil, err
	}
	if len(s.Collections) == 0 {
		if err := otherReply(text); err != nil {
			return nil, err
		}
	}
	var declared []sdo.Field
	spatial := false
	for i, members := range s.Collections {
		has := ordinates{string(members["hasZ"]) == "true", string(members["hasM"]) == "true"}
		if i == 0 {
			usual = has
		} else if has != usual && members["geometryType"] != nil { // a last page may be bare
			return nil, errors.New("the file's feature sets differ in hasZ or hasM: split it, and load each part")
		}
		if err := s.DeclareCRS(members["spatialReference"]); err != nil {
			return nil, err
		}
		fields, err := declaredFields(members)
		if err != nil {
			return nil, fmt.Errorf("the list of fields is damaged: %w", err)
		}
		declared = append(declared, fields...)
		spatial = spatial || bytes.Contains(members["geometryType"], []byte("esriGeometry"))
	}
	if len(s.Collections) > 0 && bytes.Contains(s.Collections[0]["fields"], []byte(`"codedValues"`)) {
		options.Notify("not read: the descriptions of the codes in fields that have a domain")
	}
	if err := s.Settle(declared, spatial, options); err != nil {
		return nil, err
	}
	return source{s}, nil
}

// otherReply names what a service sent in place of features, if it is known.
func otherReply(open func() (*stream.Reader, error)) error {
	r, err := open()
	if err != nil {
		return err
	}
	defer r.Close()
	if err := r.More(); err != nil {
		return err
	}
	c := jsonfeature.Cursor{Data: r.Data}
	for more := c.Enter('{'); more; more = c.More('}') {
		switch key := string(c.Key()); key {
		case "error":
			return fmt.Errorf("the file holds the service's error, and no features: %.200q", c.Raw())
		case "layers", "fields", "objectIds", "count":
			return fmt.Errorf("the file has %q, and no \"features\": "+
				"ask one layer for them, at …/FeatureServer/0/query?where=1=1&outFields=*&f=json", key)
		}
		c.Raw()
	}
	return nil
}

// systemOf reads a spatialReference. One that makes no sense is returned as it is, to be refused by name.
func systemOf(member []byte) string {
	var given struct {
		WKID, LatestWKID json.Number // which may be in quotes
		WKT, WKT2        string
	}
	if member != nil && json.Unmarshal(member, &given) != nil {
		return string(member)
	}
	id, _ := given.WKID.Float64() // 0 if there is none
	latest, _ := given.LatestWKID.Float64()
	return esri.Reference{WKID: int(id), LatestWKID: int(latest), WKT: given.WKT, WKT2: given.WKT2}.CRS()
}

// spell returns the members as JSON, each with a comma after it.
func spell(members jsonfeature.Collection) (text string) {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if quoted, _ := json.Marshal(name); name != "exceededTransferLimit" { // a string always marshals
			text += fmt.Sprintf("%s:%s,", quoted, members[name])
		}
	}
	return text
}

func (s source) Excerpt(ctx context.Context, w io.Writer, records []int64) error {
	members := ""
	if len(s.Collections) > 0 {
		members = spell(s.Collections[0])
	}
	return s.CopyRecords(ctx, w, members, records)
}

func (s source) ExcerptExtension() string { return Format.Extensions[0] }
