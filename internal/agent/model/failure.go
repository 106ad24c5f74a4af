package model

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver"
)

// Remedy is what could make a failed request succeed.
type Remedy int

// The remedies.
const (
	NoRemedy Remedy = iota
	TryAgain
	Shorten
	DropImages
)

// Failure is why a request got no reply. Its RetryAt is set if the provider named a time.
type Failure struct {
	Cause  *api.Error
	Remedy Remedy
}

func (f *Failure) Error() string { return f.Cause.Message }
func (f *Failure) Unwrap() error { return f.Cause }

// RemedyFor returns what could help against an error.
func RemedyFor(err error) Remedy {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Remedy
	}
	return NoRemedy
}

func failure(code api.Code, format string, args ...any) *Failure {
	f := &Failure{Cause: api.Errorf(code, format, args...)}
	if f.Cause.Retryable {
		f.Remedy = TryAgain
	}
	return f
}

func asFailure(err error) *Failure {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f
	}
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return failure(api.LimitExceeded, "the reply is larger than %d MB", large.Limit>>20)
	}
	return failure(api.Network, "the reply was cut off: %v", err)
}

// errUnfinished means that a stream ended before its reply did.
var errUnfinished = io.ErrUnexpectedEOF

// These are tried on lower-case text with "_" as a space.
var (
	outOfCredit = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`insufficient (quota|balance|credit)|credit balance|billing (error|hard limit|not active)|spend limit reached`)
	})
	aboutImages = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bimages?\b|multimodal|\bvision\b`) })
)

// httpError reads an HTTP error.
func httpError(response *http.Response) *Failure {
	f := classify(response.StatusCode, start(response))
	switch status, to := response.StatusCode, response.Header.Get("Location"); {
	case status < http.StatusBadRequest && to != "":
		f.Cause.Message += "; it redirects to " + api.Line(to, 200) + ", which is not followed: check base_url"
	case f.Cause.Code == api.AgentError && f.Remedy == NoRemedy && (status == http.StatusNotFound || status == http.StatusMethodNotAllowed):
		f.Cause.Message += "; check base_url, which for type openai usually ends in /v1"
	}
	if at, ok := retryAfter(response.Header, time.Now()); ok {
		f.Cause.RetryAt = at
	}
	return f
}

// streamError reads an error that came inside a stream, where the request had been accepted.
func streamError(body string) *Failure {
	status := int(gjson.Get(body, "code").Int())
	for _, kind := range gjson.Get(body, "[type,code]").Array() {
		if kind.Str == "api_error" || kind.Str == "timeout_error" || strings.HasSuffix(kind.Str, "server_error") {
			status = http.StatusInternalServerError
		}
	}
	return classify(status, body)
}

func classify(status int, body string) *Failure {
	text := explanation(body)
	if status >= http.StatusMultipleChoices {
		text = strings.TrimSuffix("HTTP "+strconv.Itoa(status)+": "+text, ": ")
	}
	f := &Failure{Cause: driver.Classify(status, text)}
	switch words := strings.ReplaceAll(strings.ToLower(text), "_", " "); {
	case status == http.StatusPaymentRequired || outOfCredit().MatchString(words):
	case status == http.StatusRequestEntityTooLarge || driver.IsContextFull(text) || strings.Contains(words, "request too large"):
		f.Remedy = Shorten
	case aboutImages().MatchString(words) && f.Cause.Code != api.RateLimited:
		f.Remedy = DropImages
	case f.Cause.Retryable:
		f.Remedy = TryAgain
	}
	return f
}

func start(response *http.Response) string {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // Part of an error's body is still useful.
	return string(body)
}

// explanation finds the message and the code in the shapes that servers give their errors.
func explanation(body string) string {
	report := gjson.Parse(body)
	if inner := report.Get("error"); inner.Exists() {
		report = inner
	}
	text := cmp.Or(report.Str, report.Get("message").Str, report.Get("detail").Str, body)
	// OpenRouter puts the words of the provider behind it here.
	text = api.Line(text+" "+report.Get("metadata.raw").Str, 600)
	if code := cmp.Or(report.Get("details.error_code").Str, report.Get("code").Str, report.Get("type").Str); !strings.Contains(text, code) {
		text += " (" + api.Line(code, 60) + ")"
	}
	return text
}

func retryAfter(header http.Header, now time.Time) (at time.Time, ok bool) {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return now.Add(wait), true
	}
	if wait, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		return now.Add(wait), true
	}
	at, err := http.ParseTime(header.Get("Retry-After"))
	return at, err == nil
}
