package model

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
)

func TestASilentServerIsGivenUp(t *testing.T) {
	for name, before := range map[string]func(http.ResponseWriter){
		"before its headers": func(http.ResponseWriter) {},
		"within its stream":  func(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() },
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			before(w)
			<-r.Context().Done()
		}))
		t.Cleanup(server.Close)
		for _, protocol := range protocols {
			client := clientOf(protocol, server.URL)
			client.route.Via = streams{http.DefaultTransport, 50 * time.Millisecond}
			if _, err := client.Stream(t.Context(), Request{}, ignore); RemedyFor(err) != TryAgain || !strings.Contains(err.Error(), "nothing came for 50ms") {
				t.Errorf("%s, %s: %v", protocol, name, err)
			}
		}
	}
}

func TestAnEndlessReplyIsRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, ": "+strings.Repeat("still here ", 1000)+"\n\n")
		}
	}))
	defer server.Close()
	for _, protocol := range protocols {
		client := clientOf(protocol, server.URL)
		client.route.MaxAnswer = 1 << 20
		if _, err := client.Stream(t.Context(), Request{}, ignore); !api.Is(err, api.LimitExceeded) || RemedyFor(err) != NoRemedy {
			t.Errorf("%s: %v", protocol, err)
		}
	}
}

func TestAServerThatIsDownIsNamedAsSuch(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ConnState = func(connection net.Conn, _ http.ConnState) { _ = connection.Close() }
	server.Start()
	defer server.Close()
	for _, protocol := range protocols {
		_, err := clientOf(protocol, server.URL).Stream(t.Context(), Request{}, ignore)
		if RemedyFor(err) != TryAgain || !strings.HasPrefix(err.Error(), "cannot connect: ") {
			t.Errorf("%s: %v", protocol, err)
		}
	}
}
