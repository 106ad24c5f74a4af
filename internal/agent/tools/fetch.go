package tools

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"legate/internal/api"
	"legate/internal/driver/builtin"
)

const (
	maxPage      = 8 << 20
	fetchTimeout = time.Minute
)

type fetchArgs struct{ URL string }

func (w Workspace) fetchTool() Tool {
	return define(api.ToolWebFetch, "Fetch an http(s) URL as text.", w.fetch, required("url", "string"))
}

func (w Workspace) fetch(ctx context.Context, args fetchArgs) (Result, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, args.URL, nil)
	if err != nil {
		return Result{}, err
	}
	request.Header.Set("User-Agent", "legate")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	transport := builtin.NewTransport(w.Env)
	transport.DisableKeepAlives, transport.DialContext = true, (&net.Dialer{Control: refuseLinkLocal}).DialContext
	client := http.Client{Timeout: fetchTimeout, Transport: transport}
	response, err := client.Do(request)
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPage+1))
	if err != nil {
		return Result{}, err
	}
	if len(body) > maxPage {
		return Result{}, fmt.Errorf("the page has more than %d bytes", maxPage)
	}
	text, err := pageText(body, response.Header.Get("Content-Type"), response.Request.URL)
	if response.StatusCode >= http.StatusBadRequest {
		return Result{Text: "HTTP " + response.Status + "\n" + api.Cut(text, 1000), Failed: true}, nil
	}
	return Result{Text: text}, err
}

// refuseLinkLocal keeps a page from sending the agent to where clouds serve their credentials.
func refuseLinkLocal(_, address string, _ syscall.RawConn) error {
	if peer, err := netip.ParseAddrPort(address); err == nil && peer.Addr().IsLinkLocalUnicast() {
		return fmt.Errorf("%s is a link-local address, which web_fetch does not visit", peer.Addr())
	}
	return nil
}

func pageText(body []byte, contentType string, base *url.URL) (string, error) {
	if len(body) == 0 {
		return "", nil
	}
	if kind := http.DetectContentType(body); !strings.HasPrefix(kind, "text/") {
		return "", fmt.Errorf("the page is not text: it has %d bytes of %s", len(body), kind)
	}
	if !strings.Contains(strings.ToLower(contentType), "html") {
		return string(body), nil
	}
	decoded, err := charset.NewReader(bytes.NewReader(body), contentType)
	if err != nil {
		return "", err
	}
	document, err := html.Parse(decoded)
	if err != nil {
		return "", err
	}
	w := prose{base: base}
	w.render(document, false)
	return strings.TrimSpace(w.String()), nil
}
