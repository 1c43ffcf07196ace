package idap

import (
	"bytes"
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"cartouche/nls"
)

// Limits on a request's XML.
const (
	maxDepth    = 64
	maxElements = 500_000
	maxTag      = 16 << 10
)

// element is an XML element, with all the text that stands directly in it.
type element struct {
	xml.Name
	attributes []xml.Attr
	children   []*element
	text       []byte
}

// parse reads a document. It refuses a DOCTYPE, so there are no entities to expand or fetch.
func parse(document []byte) (*element, error) {
	document = bytes.TrimPrefix(document, []byte("\ufeff"))
	decoder := xml.NewDecoder(bytes.NewReader(document))
	converted := false
	decoder.CharsetReader = func(name string, rest io.Reader) (io.Reader, error) {
		charset, err := nls.Charset(name)
		if converted { // or each declaration would copy the document
			return nil, fail(codeXML, "there are two XML declarations")
		} else if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(charset.NewDecoder().Reader(rest))
		document, converted = slices.Concat(document[:decoder.InputOffset()], text), true
		return bytes.NewReader(text), err
	}
	top := new(element)
	for open, count := []*element{top}, 0; ; {
		if err := vet(document[decoder.InputOffset():]); err != nil {
			return nil, err
		}
		token, err := decoder.Token()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, fail(codeXML, "the request is not well-formed XML: %.300v", err)
		}
		switch parent := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			count += 1 + len(token.Attr)
			if count > maxElements || len(open) > maxDepth {
				return nil, fail(codeXML, "a request has at most %d elements and attributes, nested at most %d deep",
					maxElements, maxDepth)
			}
			e := &element{Name: token.Name, attributes: token.Attr}
			parent.children, open = append(parent.children, e), append(open, e)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			parent.text = append(parent.text, token...)
		}
	}
	if len(top.children) != 1 || top.trimmed() != "" {
		return nil, fail(codeXML, "the request is not one XML element")
	}
	return top.children[0], nil
}

// vet looks at the next token before the decoder spends anything on it.
func vet(next []byte) error {
	if !bytes.HasPrefix(next, []byte("<")) || bytes.HasPrefix(next, []byte("<!--")) ||
		bytes.HasPrefix(next, []byte("<![CDATA[")) || bytes.HasPrefix(next, []byte("<?")) {
		return nil
	} else if bytes.HasPrefix(next, []byte("<!")) {
		return fail(codeXML, "a SOAP message may have no DOCTYPE")
	}
	var quote byte
	for i, c := range next {
		switch {
		case i > maxTag:
			return fail(codeXML, "a tag has at most %d bytes", maxTag)
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && c == '>':
			return nil
		}
	}
	return nil
}

func (e *element) trimmed() string {
	if e == nil {
		return ""
	}
	return string(bytes.Trim(e.text, " \t\r\n"))
}

// child returns the first child with a name. There being none, or no e, gives nil.
func (e *element) child(name string) *element {
	for _, c := range e.all() {
		if c.Local == name {
			return c
		}
	}
	return nil
}

func (e *element) all() []*element {
	if e == nil {
		return nil
	}
	return e.children
}

// value returns a child's text without the space around it.
func (e *element) value(name string) string { return e.child(name).trimmed() }

func (e *element) attribute(name string) string {
	for _, a := range e.attributes {
		if a.Name.Local == name && a.Name.Space != "xmlns" {
			return a.Value
		}
	}
	return ""
}

// grammar lists the children that one of the protocol's elements may have, in any
// order. Those with a plus may repeat.
func grammar(name string) string {
	switch name {
	case "AQXmlSend", "AQXmlPublish":
		return "producer_options message_set AQXmlCommit"
	case "AQXmlReceive":
		return "consumer_options AQXmlCommit"
	case "AQXmlRegister":
		return "register_options AQXmlCommit"
	case "producer_options":
		return "destination visibility transformation"
	case "consumer_options":
		return "destination consumer_name wait_time selector batch_size visibility dequeue_mode navigation_mode " +
			"transformation"
	case "register_options":
		return "destination consumer_name notify_url"
	case "selector":
		return "correlation message_id condition"
	case "message_set":
		return "message_count message+"
	case "message":
		return "message_number message_header message_payload"
	case "message_header":
		return "message_id correlation delay expiration priority delivery_count sender_id recipient_list " +
			"message_state exception_queue"
	case "recipient_list":
		return "recipient+"
	case "sender_id", "recipient":
		return "agent_name address protocol agent_alias"
	}
	return ""
}

// conform refuses what the protocol does not have, since a misspelt option would be lost.
func (e *element) conform() error {
	if e.Space != Namespace {
		return fail(codeTag, "<%.60s> is not in the namespace %s", e.Local, Namespace)
	} else if e.Local == "message_payload" {
		return nil
	}
	allowed := strings.Fields(grammar(e.Local))
	if len(allowed) > 0 && e.trimmed() != "" {
		return fail(codeValue, "<%s> holds elements, not text: %s", e.Local, strings.Join(allowed, ", "))
	}
	for _, c := range e.children {
		if !slices.Contains(allowed, c.Local+"+") && (!slices.Contains(allowed, c.Local) || e.child(c.Local) != c) {
			return fail(codeTag, "<%.60s> is out of place or repeated in <%s>", c.Local, e.Local)
		}
		if err := c.conform(); err != nil {
			return err
		}
	}
	return nil
}

// encode writes the element again, as a document of its own.
func (e *element) encode(w *writer, space string) {
	attributes := []string{}
	if e.Space != space {
		attributes = append(attributes, "xmlns", e.Space)
	}
	if value := e.attribute("nil"); value != "" {
		attributes = append(attributes, "nil", value)
	}
	w.open(e.Local, attributes...)
	w.text(string(e.text))
	for _, c := range e.children {
		c.encode(w, e.Space)
	}
	w.close(e.Local)
}

// writer makes XML. Names are the caller's to vouch for, and all else is escaped.
type writer struct{ bytes.Buffer }

// open starts an element. Attributes are names and values in turn.
func (w *writer) open(name string, attributes ...string) {
	w.WriteByte('<')
	w.WriteString(name)
	for i := 0; i < len(attributes); i += 2 {
		w.WriteString(" " + attributes[i] + `="`)
		w.text(attributes[i+1])
		w.WriteByte('"')
	}
	w.WriteByte('>')
}

func (w *writer) close(name string) {
	w.WriteString("</")
	w.WriteString(name)
	w.WriteByte('>')
}

func (w *writer) text(text string) { _ = xml.EscapeText(w, []byte(text)) } // a buffer takes all

func (w *writer) within(name string, content func()) {
	w.open(name)
	content()
	w.close(name)
}

// leaf writes an element of text, unless that is empty.
func (w *writer) leaf(name, text string) {
	if text != "" {
		w.within(name, func() { w.text(text) })
	}
}

// envelope returns a SOAP message whose body is one element.
func envelope(name, space string, content func(*writer)) []byte {
	w := new(writer)
	w.WriteString(xml.Header)
	w.open("Envelope", "xmlns", soapNamespace)
	w.within("Body", func() {
		w.open(name, "xmlns", space)
		content(w)
		w.close(name)
	})
	w.close("Envelope")
	w.WriteByte('\n')
	return w.Bytes()
}
