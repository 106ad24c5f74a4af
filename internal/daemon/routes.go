package daemon

import (
	"net/http"

	"legate/internal/api"
)

// routes is the API, which only grows. GET /v1/hello is answered before it.
func (s *server) routes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"POST /v1/children":              handle(s.run),
		"GET /v1/children":               handle(s.status),
		"GET /v1/children/{id}":          handle(s.child),
		"POST /v1/children/{id}/turns":   handle(s.send),
		"GET /v1/children/{id}/turns":    handle(s.turns),
		"GET /v1/children/{id}/events":   s.events,
		"POST /v1/children/{id}/stop":    handle(s.stopChild),
		"GET /v1/children/{id}/diff":     handle(s.diff),
		"POST /v1/children/{id}/diff":    handle(s.diff),
		"POST /v1/children/{id}/apply":   handle(s.apply),
		"POST /v1/children/{id}/sync":    handle(s.sync),
		"POST /v1/children/{id}/undo":    handle(s.undo),
		"POST /v1/children/{id}/discard": handle(s.discard),
		"POST /v1/children/{id}/resume":  handle(s.resume),
		"POST /v1/resume":                handle(s.resumeAll),
		"POST /v1/children/{id}/shell":   handle(s.shell),
		"POST /v1/wait":                  s.wait,
		"GET /v1/watch":                  s.watch,

		"POST /v1/agents":          handle(s.agents),
		"GET /v1/roles":            handle(s.roles),
		"GET /v1/roles/{name...}":  handle(s.role),
		"GET /v1/skills":           handle(s.skills),
		"GET /v1/skills/{name...}": handle(s.skill),
		"GET /v1/flows":            handle(s.flows),
		"GET /v1/flows/{name...}":  handle(s.flow),

		"POST /v1/hosts/attach":  userOnly(s.attachHost),
		"POST /v1/hosts/reports": userOnly(handle(s.hostReports)),

		"POST /v1/prune":    userOnly(handle(s.prune)),
		"POST /v1/shutdown": userOnly(handle(s.shutdown)),
	}
}

func (s *server) newMux() http.Handler {
	mux := http.NewServeMux()
	for pattern, handler := range s.routes() {
		mux.Handle(pattern, handler)
	}
	for pattern, handler := range s.uiRoutes() {
		mux.Handle(pattern, userOnly(handler))
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, http.StatusNotFound, api.Refusal{Error: api.Errorf(api.InvalidInput,
			"this daemon (%s) has no route %s %s: if it is an older build, run `legate daemon stop`", s.hello.Version, r.Method, api.Line(r.URL.Path, 100))})
	})
	return mux
}

// userOnly keeps children out of a route.
func userOnly(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if identityOf(r).Child != "" {
			reply(w, nil, api.Errorf(api.PermissionDenied, "only the user may do this, not a child"))
			return
		}
		next(w, r)
	}
}

func (s *server) prune(r *http.Request, _ identity, request api.PruneRequest) (api.Pruned, error) {
	return s.engine.Prune(r.Context(), request)
}

func (s *server) shutdown(_ *http.Request, _ identity, request api.ShutdownRequest) (none, error) {
	if !s.stop(request.IfIdle) {
		return none{}, api.Errorf(api.Conflict, "the daemon has work or watchers")
	}
	return none{}, nil
}
