package model

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	"legate/internal/api"
)

const (
	// silenceLimit is how long a provider may send nothing. A local model can
	// take minutes over a long prompt.
	silenceLimit = 10 * time.Minute
	// closingLimit is how long it may take to end a stream that is no longer read.
	closingLimit = 100 * time.Millisecond
)

// streams is a transport that passes on only an answer that is a live stream.
// It turns any other into a *Failure.
type streams struct {
	via          http.RoundTripper
	silenceLimit time.Duration
}

func (s streams) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	silence := time.AfterFunc(s.silenceLimit, func() { cancel(fmt.Errorf("nothing came for %v", s.silenceLimit)) })
	response, err := s.via.RoundTrip(request.WithContext(ctx))
	if err != nil {
		silence.Stop()
		cancel(nil)
		if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
			return nil, failure(api.AgentError, "cannot connect: %v. If a company's proxy signed it, set NODE_EXTRA_CA_CERTS or SSL_CERT_FILE to that authority's file", err)
		}
		return nil, failure(api.Network, "cannot connect: %v", err)
	}
	response.Body = watchedBody{response.Body, silence, s.silenceLimit, cancel}
	switch kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); {
	case response.StatusCode != http.StatusOK:
		err = httpError(response)
	case kind == "text/html" || kind == "application/json":
		err = failure(api.AgentError, "the answer is %s and not a stream: check base_url. %s", kind, explanation(start(response)))
	default:
		return response, nil
	}
	_ = response.Body.Close()
	return nil, err
}

// watchedBody restarts the wait for silence whenever bytes pass.
type watchedBody struct {
	body    io.ReadCloser
	silence *time.Timer
	limit   time.Duration
	cancel  context.CancelCauseFunc
}

func (w watchedBody) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	w.silence.Reset(w.limit)
	return n, err
}

// Close reads up to the end, which frees the connection for the next request.
func (w watchedBody) Close() error {
	defer w.cancel(nil)
	defer w.silence.Stop()
	w.silence.Reset(closingLimit)
	_, _ = io.Copy(io.Discard, w.body)
	return w.body.Close()
}
