package geojson

import (
	"context"
	"io"

	"cartouche/format"
	"cartouche/format/internal/jsonfeature"
	"cartouche/format/internal/stream"
	"cartouche/internal/option"
)

type source struct{ *jsonfeature.Source }

func open(ctx context.Context, path string, namedLines bool, options format.ReadOptions) (format.Source, error) {
	text := func() (*stream.Reader, error) { return stream.Open(path, options.Encoding) }
	s, err := jsonfeature.Survey(ctx, text, jsonfeature.Dialect{
		NewParser: func() jsonfeature.Parser { return new(parser) },
		CRS:       jsonfeature.LegacyCRS,
		Framing:   func(head []byte) jsonfeature.Framing { return jsonfeature.FramingOf(head, namedLines) },
	})
	if err != nil {
		return nil, err
	}
	for _, members := range s.Collections {
		if members["spatialReference"] != nil || members["geometryType"] != nil {
			return nil, option.Errorf("this is Esri JSON, not GeoJSON: give --format esrijson")
		}
		crs := members["crs"]
		if crs == nil && len(s.Collections) > 1 {
			crs = []byte(`"` + jsonfeature.WGS84 + `"`)
		}
		if err := s.DeclareCRS(crs); err != nil {
			return nil, err
		}
	}
	if err := s.Settle(nil, true, options); err != nil {
		return nil, err
	}
	return source{s}, nil
}

func (s source) Excerpt(ctx context.Context, w io.Writer, records []int64) error {
	members := `"type":"FeatureCollection",`
	if crs := s.CRSMember(); crs != nil {
		members += `"crs":` + string(crs) + ","
	}
	return s.CopyRecords(ctx, w, members, records)
}

func (s source) ExcerptExtension() string {
	if s.Framing == jsonfeature.Brackets {
		return Format.Extensions[0]
	}
	return Lines.Extensions[0]
}
