package daemon

import (
	"cmp"
	"net/http"

	"legate/internal/api"
)

func (s *server) diff(r *http.Request, who identity, request api.DiffRequest) (api.Changes, error) {
	turn, err := queryInt(r, "turn")
	if err != nil {
		return api.Changes{}, err
	}
	request.Turn, request.Stat, request.Env = cmp.Or(request.Turn, turn), request.Stat || queryBool(r, "stat"), who.environment(request.Env)
	return s.engine.Diff(r.Context(), who.Caller, r.PathValue("id"), request)
}

func (s *server) apply(r *http.Request, who identity, request api.ApplyRequest) (api.Changes, error) {
	request.Env = who.environment(request.Env)
	return s.engine.Apply(r.Context(), who.Caller, r.PathValue("id"), request)
}

func (s *server) sync(r *http.Request, who identity, request api.Environment) (api.Changes, error) {
	return s.engine.Sync(r.Context(), who.Caller, r.PathValue("id"), who.environment(request.Env))
}

func (s *server) undo(r *http.Request, who identity, request api.UndoRequest) (api.Changes, error) {
	request.Env = who.environment(request.Env)
	return s.engine.Undo(r.Context(), who.Caller, r.PathValue("id"), request)
}

func (s *server) discard(r *http.Request, who identity, request api.Environment) (api.Changes, error) {
	return s.engine.Discard(r.Context(), who.Caller, r.PathValue("id"), who.environment(request.Env))
}
