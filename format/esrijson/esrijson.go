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
	return recognize(&c, 0)
}

func recognize(c *jsonfeature.Cursor, depth int) bool {
	for more := c.Enter('{'); more; more = c.More('}') {
		switch string(c.Key()) {
		case "geometryType", "spatialReference", "objectIdFieldName", "displayFieldName", "fieldAliases":
			return true
		case "x", "points", "paths", "rings", "curvePaths", "curveRings":
			if depth > 0 {
				return true
			}
		case "attributes":
			return !bytes.Contains(c.Data, []byte(`"Feature"`))
		case "error", "layers":
			if depth == 0 && !bytes.Contains(c.Data, []byte(`"Feature`)) {
				return true
			}
		case "type", "properties":
			return false
		case "features", "geometry":
			if c.Accept('['); depth < 2 && c.Peek() == '{' {
				return recognize(c, depth+1)
			}
		}
		c.Raw()
	}
	return false
}

// featureSet is what is needed of the members beside the features.
type featureSet struct {
	GeometryType string
	ordinates
	Fields []struct{ Name, Type string }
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
	var all featureSet // the first pass does not need it
	s, err := jsonfeature.Survey(ctx, text, jsonfeature.Dialect{
		NewParser:    func() jsonfeature.Parser { return &parser{usual: all.ordinates} },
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
	for i, members := range s.Collections {
		var set featureSet
		if err := json.Unmarshal([]byte("{"+spell(members)+`"features":[]}`), &set); err != nil {
			return nil, fmt.Errorf("the members beside the features are not those of Esri JSON: %w", err)
		}
		if i > 0 && set.ordinates != all.ordinates && set.GeometryType != "" {
			return nil, errors.New("the file's feature sets differ in hasZ or hasM: split it, and load each part")
		}
		if set.GeometryType != "" || i == 0 {
			all = set
		}
		if err := s.DeclareCRS(members["spatialReference"]); err != nil {
			return nil, err
		}
		for _, f := range set.Fields {
			if kind, ok := fieldTypes[f.Type]; ok {
				declared = append(declared, sdo.Field{Name: f.Name, Type: kind})
			}
		}
	}
	if err := s.Settle(declared, all.GeometryType != "", options); err != nil {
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
			return fmt.Errorf("the file has %q, and no \"features\": ask one layer for them, at …/FeatureServer/0/query?where=1=1&outFields=*&f=json", key)
		}
		c.Raw()
	}
	return nil
}

// systemOf reads a spatialReference. One that makes no sense is returned as it is, to be refused by name.
func systemOf(member []byte) string {
	var reference esri.Reference
	if member != nil && json.Unmarshal(member, &reference) != nil {
		return string(member)
	}
	return reference.CRS()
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
