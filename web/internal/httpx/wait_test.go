package httpx

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStreamHasHeartbeatsAndKeepsDataAsData(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := httptest.NewRecorder()
		wait, err := StartWait(w, httptest.NewRequest("GET", "/", nil))
		if err != nil || wait.Stream() != nil {
			t.Fatal(err)
		}
		time.Sleep(2*heartbeat + time.Second)
		wait.Event("change", "7", []byte("a\r\n\nb\revent: c\n"))
		err = Errorf(http.StatusGone, "over")
		wait.Close(&err)
		const want = "retry: 1000\n\n:\n\n:\n\nevent: change\nid: 7\ndata: a\ndata: \ndata: b\ndata: event: c\n\n" +
			"event: problem\ndata: {\"title\":\"Gone\",\"status\":410,\"detail\":\"over\"}\n\n"
		if err != nil || w.Body.String() != want {
			t.Errorf("%v: %q", err, w.Body)
		}
	})
}
