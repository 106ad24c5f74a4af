package builtin

import (
	"context"
	"io"
	"net/http"
)

// anthropicVersion is the version of Anthropic's API that requests are written for.
const anthropicVersion = "2026-10-21"

// Endpoint is a provider's address, and the key to it, if it needs one.
type Endpoint struct {
	API     API    `json:"api"`
	BaseURL string `json:"base_url"`
	Key     string `json:"key,omitempty"`
	// Headers go with each request, and replace any of the same name.
	Headers map[string]string `json:"headers,omitempty"`
}

// Route is how a request reaches its endpoint.
type Route struct {
	Via http.RoundTripper
	// Reading more than MaxAnswer bytes fails with an *http.MaxBytesError.
	MaxAnswer int64
}

// Do sends one request to a path below the endpoint, with a JSON body or none.
// It follows no redirect, which would hand the key or the conversation to another host.
func (r Route) Do(ctx context.Context, to Endpoint, method, path string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, to.BaseURL+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"User-Agent": {"legate"}, "Accept": {"application/json"}}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if to.API == Messages {
		request.Header.Set("Anthropic-Version", anthropicVersion)
	}
	if to.Key != "" {
		request.Header.Set("Authorization", "Bearer "+to.Key)
	}
	for name, value := range to.Headers {
		request.Header.Set(name, value)
	}
	response, err := r.Via.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, r.MaxAnswer)
	}
	return response, err
}
