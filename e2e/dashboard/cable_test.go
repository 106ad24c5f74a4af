//go:build e2e

package dashboard_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// cable is a proxy between the browser and the dashboard, with a fault that a test can set.
type cable struct {
	*httptest.Server
	link  string
	fault atomic.Pointer[fault]
	// stalled stops the replies that are under way, and leaves them open.
	stalled atomic.Bool
}

// fault handles a request in place of forward.
type fault func(w http.ResponseWriter, r *http.Request, forward http.Handler)

func newCable(t *testing.T, link string) *cable {
	dashboard, err := url.Parse(link)
	check(t, err)
	c := &cable{}
	forward := &httputil.ReverseProxy{FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: dashboard.Host})
		r.Out.Header.Del("Origin")
	}}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if faulty := c.fault.Load(); faulty != nil {
			(*faulty)(w, r, forward)
		} else {
			forward.ServeHTTP(stallable{w, r, c}, r)
		}
	}))
	c.link = strings.Replace(link, "http://"+dashboard.Host, c.URL, 1)
	t.Cleanup(c.Close)
	return c
}

func (c *cable) set(f fault) { c.fault.Store(&f) }
func (c *cable) mend()       { c.fault.Store(nil) }

// on sets a fault for the requests of one method whose path has the ending.
func (c *cable) on(method, ending string, f fault) {
	c.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == method && strings.HasSuffix(r.URL.Path, ending) {
			f(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
}

func drop(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func dropReply(_ http.ResponseWriter, r *http.Request, forward http.Handler) {
	forward.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func stall(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func holdUntil(released <-chan struct{}) fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		<-released
		forward.ServeHTTP(w, r)
	}
}

// stallable is a reply that passes nothing more once the cable stalls.
type stallable struct {
	http.ResponseWriter
	request *http.Request
	cable   *cable
}

func (s stallable) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s stallable) Write(data []byte) (int, error) {
	if s.cable.stalled.Load() {
		<-s.request.Context().Done()
	}
	return s.ResponseWriter.Write(data)
}
