package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	"legate/internal/api"
	"legate/internal/engine"
)

// maxBody leaves room for a message of api.MaxMessage once it is escaped.
const maxBody = 3 * api.MaxMessage

// handle adapts a function to a route. body is the request's JSON, or zero if it has none.
func handle[In, Out any](serve func(r *http.Request, who identity, body In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := readBody[In](w, r)
		if err != nil {
			reply(w, nil, err)
			return
		}
		out, err := serve(r, identityOf(r), body)
		reply(w, out, err)
	}
}

// none is the body of a request or reply that has no fields.
type none struct{}

func readBody[T any](w http.ResponseWriter, r *http.Request) (body T, err error) {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return body, api.Errorf(api.LimitExceeded, "the request is too large: a message and its files may hold %d MiB", api.MaxMessage>>20)
	}
	if err == nil && len(data) > 0 {
		err = json.Unmarshal(data, &body)
	}
	if err != nil {
		return body, api.Errorf(api.InvalidInput, "the request's JSON cannot be read: %v", err)
	}
	return body, nil
}

// reply writes a value, or else the refusal for err.
func reply(w http.ResponseWriter, value any, err error) {
	if err == nil {
		writeJSON(w, http.StatusOK, value)
		return
	}
	refusal, status := api.AsError(err, api.Internal), http.StatusBadRequest
	switch refusal.Code {
	case api.ChildNotFound, api.RoleNotFound, api.AgentNotFound, api.ModelNotFound:
		status = http.StatusNotFound
	case api.NotOwner, api.PermissionDenied:
		status = http.StatusForbidden
	case api.Conflict:
		status = http.StatusConflict
	case api.Internal:
		status = http.StatusInternalServerError
	}
	if errors.Is(err, engine.ErrClosed) || errors.Is(err, context.Canceled) {
		refusal, status = api.Errorf(api.Interrupted, "%v", engine.ErrClosed), http.StatusServiceUnavailable
	}
	writeJSON(w, status, api.Refusal{Error: refusal})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only if the caller has gone.
}

// lineStream is a reply of JSON lines. Until the first is written, a refusal can be sent in its place.
type lineStream struct {
	w       http.ResponseWriter
	started bool
}

func (l *lineStream) start() {
	if !l.started {
		l.started = true
		l.w.Header().Set("Content-Type", "application/x-ndjson")
	}
}

func (l *lineStream) write(value any) error {
	l.start()
	return json.NewEncoder(l.w).Encode(value)
}

func (l *lineStream) flush() error {
	l.start()
	return http.NewResponseController(l.w).Flush()
}

// send writes a line that the caller should have at once.
func (l *lineStream) send(value any) error {
	return errors.Join(l.write(value), l.flush())
}

// end cuts the connection after a failure, so that no reader mistakes the stream for complete.
func (l *lineStream) end(err error) {
	switch {
	case err == nil:
	case l.started:
		panic(http.ErrAbortHandler)
	default:
		reply(l.w, nil, err)
	}
}

func queryInt(r *http.Request, name string) (int, error) {
	text := r.URL.Query().Get(name)
	number, err := strconv.Atoi(text)
	if err != nil && text != "" {
		return 0, api.Errorf(api.InvalidInput, "%s must be a whole number, not %q", name, api.Line(text, 40))
	}
	return number, nil
}

func queryBool(r *http.Request, name string) bool {
	set, _ := strconv.ParseBool(r.URL.Query().Get(name))
	return set
}
