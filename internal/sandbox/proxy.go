package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// proxy is the only way out of a child's network namespace. The helper opens
// its listeners in there and hands them over, so no relay runs beside the child.
type proxy struct {
	hosts hostList
	// upstream gives the user's own proxy for an address, if there is one.
	upstream func(*url.URL) (*url.URL, error)
	// life ends with the child's processes, and closes every connection.
	life  context.Context
	close context.CancelFunc

	mu      sync.Mutex
	refused []string
}

// maxRefused bounds the hosts that are kept for a notice.
const maxRefused = 10

func startProxy(r Request, l *layout) (*proxy, error) {
	names, err := shortNames()
	if err != nil {
		return nil, err
	}
	p := &proxy{hosts: allowedHosts(r)}
	either := func(name string) string { return cmp.Or(r.getenv(strings.ToLower(name)), r.getenv(name)) }
	p.upstream = (&httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}).ProxyFunc()
	l.Network = &networkOrder{Socket: filepath.Join(names, rand.Text()+".sock"), Addresses: append([]string{proxyAddress}, p.hosts.loopback()...)}
	handover, err := net.ListenUnix("unix", &net.UnixAddr{Name: l.Network.Socket, Net: "unix"})
	if err != nil {
		return nil, err
	}
	p.life, p.close = context.WithCancel(context.Background())
	p.closeAtEnd(handover)
	go p.receive(handover, l.Network.Addresses)
	return p, nil
}

func (p *proxy) closeAtEnd(c io.Closer) (stop func() bool) {
	return context.AfterFunc(p.life, func() { _ = c.Close() })
}

// receive takes one listener for each address, from the first caller alone: the helper.
func (p *proxy) receive(handover *net.UnixListener, addresses []string) {
	conn, err := handover.AcceptUnix()
	_ = handover.Close()
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	for _, address := range addresses {
		listener, err := receiveListener(conn)
		if err != nil {
			return // the helper has failed, and says why
		}
		p.closeAtEnd(listener)
		if address == proxyAddress {
			go p.serve(listener)
		} else {
			go p.forward(listener, address)
		}
	}
}

// forward passes the connections to a port inside on to the same port of the user's loopback.
func (p *proxy) forward(listener net.Listener, address string) {
	if host, port, _ := net.SplitHostPort(address); host == "127.0.0.1" {
		address = net.JoinHostPort("localhost", port) // which may listen on ::1 alone
	}
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = inside.Close() }()
			if outside, err := new(net.Dialer).DialContext(p.life, "tcp", address); err == nil {
				p.join(inside, inside, outside)
			}
		}()
	}
}

func (p *proxy) serve(listener net.Listener) {
	quiet := log.New(io.Discard, "", 0) // an address may hold a secret
	transport := &http.Transport{Proxy: func(r *http.Request) (*url.URL, error) { return p.upstream(r.URL) }, DisableCompression: true}
	defer transport.CloseIdleConnections()
	plain := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.Host = "" }, Transport: transport, FlushInterval: -1, ErrorLog: quiet}
	server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: quiet, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !p.admits(r.URL):
			http.Error(w, "legate's sandbox does not allow the host "+r.URL.Hostname(), http.StatusForbidden)
		case r.Method == http.MethodConnect:
			p.tunnel(w, r)
		default:
			plain.ServeHTTP(w, r)
		}
	})}
	p.closeAtEnd(server)
	_ = server.Serve(listener) // it ends with the child
}

func (p *proxy) admits(address *url.URL) bool {
	if p.hosts.has(address.Hostname(), portOf(address)) {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < maxRefused && !slices.Contains(p.refused, address.Hostname()) {
		p.refused = append(p.refused, address.Hostname())
	}
	return false
}

// takeRefused returns the hosts that were refused since the last call.
func (p *proxy) takeRefused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	refused := p.refused
	p.refused = nil
	return refused
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	outside, err := p.dial(r.URL.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = outside.Close()
		return
	}
	defer func() { _ = inside.Close() }()
	_, _ = io.WriteString(inside, "HTTP/1.1 200 OK\r\n\r\n")
	p.join(buffered, inside, outside)
}

// dial connects to an address, through the user's own proxy if there is one.
func (p *proxy) dial(address string) (net.Conn, error) {
	upstream, err := p.upstream(&url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	dial := new(net.Dialer).DialContext
	switch {
	case upstream == nil:
		return dial(p.life, "tcp", address)
	case upstream.Scheme == "https":
		dial = new(tls.Dialer).DialContext
	case upstream.Scheme != "http":
		return nil, fmt.Errorf("HTTPS_PROXY names a %s proxy, and `network` works only through an HTTP one", upstream.Scheme)
	}
	conn, err := dial(p.life, "tcp", net.JoinHostPort(upstream.Hostname(), portOf(upstream)))
	if err != nil {
		return nil, err
	}
	defer p.closeAtEnd(conn)()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := upstream.User.Password(); upstream.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(upstream.User.Username()+":"+password)))
	}
	_ = request.Write(conn) // a failure shows in the reply
	reader := bufio.NewReader(conn)
	reply, err := http.ReadResponse(reader, request)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy %s answered %s", upstream.Host, reply.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return bufferedConn{conn, reader}, nil
}

// bufferedConn is a connection of which some bytes may already have been read.
type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// join copies both ways until the outside has no more to say, and closes it.
func (p *proxy) join(from io.Reader, to io.Writer, outside net.Conn) {
	defer func() { _ = outside.Close() }()
	defer p.closeAtEnd(outside)()
	go func() {
		_, _ = io.Copy(outside, from)
		if half, ok := outside.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		} else {
			_ = outside.Close()
		}
	}()
	_, _ = io.Copy(to, outside)
}
