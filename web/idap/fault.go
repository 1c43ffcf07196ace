package idap

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"cartouche/queue"
	"cartouche/queue/propagate"
	"cartouche/web/internal/httpx"
)

// Oracle's error numbers. Those below 500 are its XML servlet's, JMS-nnn, and the
// rest the database's, ORA-nnnnn.
const (
	codeUnsupported  = 102
	codeDestination  = 400
	codeXML          = 404
	codeNoPayload    = 411
	codeVisibility   = 415
	codeMode         = 416
	codeNavigation   = 417
	codeWait         = 418
	codeTag          = 422
	codeValue        = 423
	codeNoMessages   = 428
	codeNoOptions    = 429
	codeInternal     = 600
	codePrivileges   = 1031
	codeTransactions = 1574
	codeNoQueue      = 24010
	codeNoRecipient  = 24033
	codeNoSubscriber = 24035
	codeOneConsumer  = 24039
	codeNoSession    = 24756
	codeNoEnqueue    = 25207
	codePayloadType  = 25215
	codeNoDequeue    = 25226
	codeTimeout      = 25228
	codeNoConsumer   = 25231
	codeNoGroups     = 25237
	codeNoMessage    = 25263
	codeRollBack     = 25402
)

// fault is an error that the client is told of.
type fault struct {
	code int
	text string
}

func (f *fault) Error() string { return f.text }

func fail(code int, format string, args ...any) error {
	return &fault{code, fmt.Sprintf(format, args...)}
}

// faultOf returns nil for an error that is the service's own.
func faultOf(err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	if p, ok := errors.AsType[*httpx.Problem](err); ok && p.Status == http.StatusForbidden {
		return &fault{codePrivileges, err.Error()}
	}
	if errors.Is(err, queue.ErrNoQueue) { // its own text may suggest another queue's name
		return &fault{codeNoQueue, "the queue has been dropped"}
	}
	if errors.Is(err, queue.ErrLeaseLost) {
		return &fault{codeRollBack, "the transaction no longer holds a message that it received: send AQXmlRollback"}
	}
	for _, known := range []struct {
		kind error
		code int
	}{
		{queue.ErrNoSubscriber, codeNoSubscriber}, {queue.ErrNoMessage, codeNoMessage},
		{queue.ErrEnqueueStopped, codeNoEnqueue},
		{queue.ErrDequeueStopped, codeNoDequeue}, {queue.ErrNoRecipient, codeNoRecipient},
		{queue.ErrNoConsumer, codeNoConsumer},
		{queue.ErrExists, codeValue}, {queue.ErrTooLarge, codeValue}, {queue.ErrInvalid, codeValue},
		{propagate.ErrNotAllowed, codePrivileges},
	} {
		if errors.Is(err, known.kind) {
			return &fault{known.code, err.Error()}
		}
	}
	return nil
}

// sendFault answers with status 500, as SOAP has it for every fault. What HTTP
// has a status of its own for is left to that.
func sendFault(w http.ResponseWriter, r *http.Request, err error) error {
	f, side, number := faultOf(err), "Client Fault", "100"
	if f == nil {
		if httpx.Status(err) != http.StatusInternalServerError {
			return err
		}
		httpx.From(r).Failure = err
		f, side, number = &fault{codeInternal, "the service failed; its log has the reason"}, "Server Fault", "200"
	}
	w.Header().Set("Content-Type", xmlType)
	w.WriteHeader(http.StatusInternalServerError)
	_, _ = w.Write(envelope("Fault", soapNamespace, func(w *writer) {
		w.leaf("faultcode", number)
		w.leaf("faultstring", side)
		w.within("detail", func() {
			w.open("status_response", "xmlns", Namespace)
			w.leaf("status_code", "-1")
			w.leaf("error_code", strconv.Itoa(f.code))
			w.leaf("error_message", f.text)
			w.close("status_response")
		})
	}))
	return nil
}
