package ogc

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"cartouche/web/internal/httpx"
)

type object = map[string]any

func reference(kind, name string) object { return object{"$ref": "#/components/" + kind + "/" + name} }

func parameter(name, description string, schema any) object {
	return object{"name": name, "in": "query", "required": false, "style": "form", "explode": false, "description": description, "schema": schema}
}

func text(choices ...string) object {
	if choices == nil {
		return object{"type": "string"}
	}
	return object{"type": "string", "enum": choices}
}

func sharedParameters() object {
	integer, uri, list := object{"type": "integer"}, object{"type": "string", "format": "uri"}, object{"type": "array", "items": text()}
	all := object{"id": object{"name": "id", "in": "path", "required": true, "description": "The feature's sdo_gid.", "schema": text()}}
	for _, p := range []object{
		parameter("f", "The format, in place of the Accept header.", text("json", "html")),
		parameter("limit", "The most features in a page.", object{"type": "integer", "minimum": 1, "maximum": maxLimit, "default": defaultLimit}),
		parameter("after", "Only features with a higher id. The next link sets it.", integer),
		parameter("offset", "How many features to pass over.", integer),
		parameter("bbox", "Only features that meet this box, in bbox-crs.", object{"type": "array", "minItems": 4, "maxItems": 6, "items": object{"type": "number"}}),
		parameter("bbox-crs", "The system of bbox. The default is CRS84.", uri),
		parameter("crs", "The system of the result. The default is CRS84.", uri),
		parameter("datetime", "Only features with a date or time at this instant, or in this interval: start/end, with .. for an open end.", text()),
		parameter("filter", "A CQL2 condition.", text()),
		parameter("filter-lang", "The language of filter.", object{"type": "string", "enum": []string{"cql2-text"}, "default": "cql2-text"}),
		parameter("filter-crs", "The system of the geometries in filter. The default is CRS84.", uri),
		parameter("sortby", "Columns to order by, each perhaps after a minus sign.", list),
		parameter("properties", "The columns to give, beside the id and the geometry.", list),
		parameter(upsert, "A column. If a feature has the same value there, change that one instead, and answer 204.", text()),
		parameter(kindParameter, "Only features of this kind, single or multiple.", text("point", "line", "polygon")),
		parameter(httpx.TokenParameter, "A token, for clients that cannot send a header.", text()),
	} {
		all[p["name"].(string)] = p
	}
	return all
}

func content(mediaTypes ...string) object {
	all := object{}
	for _, mediaType := range mediaTypes {
		all[mediaType] = object{"schema": object{}}
	}
	return all
}

// operation describes a method. Its parameters are the names of shared ones.
func operation(summary, status, parameters string, mediaTypes ...string) object {
	list := []object{}
	for name := range strings.FieldsSeq(parameters) {
		list = append(list, reference("parameters", name))
	}
	return object{"summary": summary, "parameters": list,
		"responses": object{status: object{"description": summary, "content": content(mediaTypes...)}, "default": reference("responses", "problem")}}
}

func get(summary, parameters, mediaType string) object {
	return object{"get": operation(summary, "200", "f "+parameters, mediaType, htmlType)}
}

func taking(mediaType string, operation object) object {
	operation["requestBody"] = object{"required": true, "content": content(mediaType)}
	return operation
}

// addPaths gives a collection paths of its own, where GDAL and QGIS find the
// page size and the columns that they can filter by.
func (c *collection) addPaths(paths object, writable bool) {
	// They would take a parameter that has a column's name for a filter on it.
	shared := slices.DeleteFunc(reserved(), func(name string) bool { return c.Schema.Index(name) >= 0 })
	items := object{"get": operation("Features of "+c.Name, "200", strings.Join(shared, " "), geoJSONType, htmlType)}
	reading := items["get"].(object)
	for _, field := range c.Schema.Fields {
		if isSimple(field.Type) && !slices.Contains(reserved(), field.Name) {
			reading["parameters"] = append(reading["parameters"].([]object), parameter(field.Name, "Only features with this value.", propertyOf(field)))
		}
	}
	item := get("One feature of "+c.Name, "id crs properties", geoJSONType)
	if writable {
		items["post"] = taking(geoJSONType, operation("Add a feature", "201", upsert))
		item["put"] = taking(geoJSONType, operation("Replace a feature", "204", "id"))
		item["patch"] = taking("application/merge-patch+json", operation("Change some of a feature", "204", "id"))
		item["delete"] = operation("Delete a feature", "204", "id")
	}
	paths[c.path], paths[c.path+"/items"], paths[c.path+"/items/{id}"] = get("About "+c.Name, "", jsonType), items, item
	paths[c.path+"/schema"], paths[c.path+"/queryables"] = get("Columns of "+c.Name, "", schemaType), get("Columns to filter "+c.Name+" by", "", schemaType)
}

// extension describes a path beyond the standard, whose parts in braces are parameters.
func extension(path, summary string, methods ...string) object {
	list := []object{}
	for _, part := range strings.Split(path, "{")[1:] {
		name, _, _ := strings.Cut(part, "}")
		list = append(list, object{"name": name, "in": "path", "required": true, "schema": text()})
	}
	if slices.Contains(methods, "post") {
		options := parameter("options", "The flags of the command of this name, without their dashes.", object{"type": "object", "additionalProperties": text()})
		options["explode"] = true
		list = append(list, options)
	}
	item := object{"parameters": list}
	for _, method := range methods {
		item[method] = operation(summary, "200", "", "*/*")
	}
	return item
}

func sqlPath() object {
	const summary = "The result of a query in PostGIS's SQL"
	params := parameter("param", "A parameter's value, as NAME=VALUE.", object{"type": "array", "items": text()})
	params["explode"] = true
	item := extension("/sql", summary, "get", "post")
	item["parameters"] = append(item["parameters"].([]object), parameter("q", "The query, unless it is the body.", text()), params)
	item["post"].(object)["requestBody"] = object{"content": content("application/sql", jsonType, "application/x-www-form-urlencoded")}
	return item
}

// addQueuePaths describes the changes and the queues. A parameter is a string unless its name is followed by a type.
func addQueuePaths(paths object) {
	const (
		adding   = "before transform skip_unmatched:boolean"
		choosing = "consumer max:integer correlation condition after transform payload:boolean"
		leasing  = " mode ack lease:number in_order:boolean"
	)
	for _, o := range []struct{ method, path, summary, parameters, takes, gives string }{
		{"get", "/changes", "The names of layers as they change", "", "", httpx.EventStream},
		{"get", "/changes/{layer}", "A layer's change records, as a page or as server-sent events", "since where limit:integer", "", jsonType},
		{"get", "/queues", "The queues that the token may use", "", "", jsonType},
		{"get", "/queues/{name}", "A queue and its statistics", "", "", jsonType},
		{"post", "/queues/{name}", "Enqueue the body", adding + " id priority:integer delay:number expiration:number correlation sender recipient exception_queue", "*/*", jsonType},
		{"post", "/queues/{name}/messages", "Enqueue an array of messages, all or none", adding, jsonType, jsonType},
		{"get", "/queues/{name}/messages", "Browse messages", choosing + " id wait:number", "", jsonType},
		{"post", "/queues/{name}/receive", "Lease messages, waiting if need be", choosing + leasing + " id wait:number", "", jsonType},
		{"get", "/queues/{name}/events", "Messages as server-sent events", choosing + leasing, "", httpx.EventStream},
		{"post", "/queues/{name}/ack", "Consume leased messages", "receipt", "", ""},
		{"post", "/queues/{name}/nack", "Give leased messages back", "receipt delay:number reason uncounted:boolean give_up:boolean", "", ""},
		{"post", "/queues/{name}/extend", "Make leases last longer", "receipt lease:number", "", ""},
		{"post", "/queues/{name}/inbox", "Take what another store propagates", "", jsonType, jsonType},
		{"post", "/idap", "Oracle's Internet Data Access Presentation", "", "text/xml", "text/xml"},
	} {
		described, list := operation(o.summary, "200", "", o.gives), []object{}
		for p := range strings.FieldsSeq(o.parameters) {
			name, kind, _ := strings.Cut(p, ":")
			list = append(list, object{"name": name, "in": "query", "schema": object{"type": cmp.Or(kind, "string")}})
		}
		if o.gives == "" {
			described = operation(o.summary, "204", "")
			described["requestBody"] = object{"description": `More receipts, as {"receipts": [...]}.`, "content": content(jsonType)}
		} else if o.takes != "" {
			taking(o.takes, described)
		}
		if paths[o.path] == nil {
			paths[o.path] = extension(o.path, "")
		}
		described["parameters"], described["security"] = list, []object{{"token": []string{}}}
		paths[o.path].(object)[o.method] = described
	}
}

func (a *api) openAPI(w http.ResponseWriter, r *http.Request) error {
	paths := object{"/": get("The landing page", "", jsonType), "/conformance": get("Conformance classes", "", jsonType),
		"/api": get("This definition", "", openAPIType), "/collections": get("The layers", "", jsonType)}
	for path, summary := range map[string]string{"/window/{layer}": "Features with a relation to a box or a shape",
		"/join/{left}/{right}": "Pairs of features with a relation", "/nearest/{layer}": "The nearest features", "/export/{layer}": "A whole layer, or a summary of it"} {
		paths[path] = extension(path, summary, "get", "post")
	}
	for path, summary := range map[string]string{"/tiles/{layer}/{z}/{x}/{y}.mvt": "A vector tile", "/tiles/{layer}.json": "TileJSON"} {
		paths[path] = extension(path, summary, "get")
	}
	paths["/sql"] = sqlPath()
	paths["/replication"] = get("Position, lag and counts of each replica", "", jsonType)
	if len(httpx.From(r).Rights.Replicate) > 0 {
		const frames = "application/vnd.cartouche.replication"
		paths["/replication/call"] = object{"post": taking(frames, operation("One step of replication, for another Cartouche", "200", "", frames))}
	}
	if len(httpx.From(r).Rights.Write) > 0 {
		paths["/transactions"] = object{"post": taking(jsonType, operation("Make several edits, all or none", "200", "", jsonType))}
	}
	if rights := httpx.From(r).Rights; len(rights.Enqueue)+len(rights.Dequeue) > 0 {
		addQueuePaths(paths)
	}
	if err := a.peekAll(r, func(c *collection) error { c.addPaths(paths, httpx.MayWrite(r, c.Name) == nil); return nil }); err != nil {
		return err
	}
	return send(w, r, openAPIType, "api", "API", object{
		"openapi": "3.0.3", "info": object{"title": "Cartouche", "version": "1"}, "servers": []object{{"url": httpx.BaseURL(r)}}, "paths": paths,
		"security": []object{{}, {"token": []string{}}},
		"components": object{"parameters": sharedParameters(), "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
			"responses": object{"problem": object{"description": "What went wrong.", "content": content("application/problem+json")}}},
	})
}
