package daemon

import (
	"net/http"

	"legate/internal/api"
)

func (s *server) flows(r *http.Request, who identity, _ none) ([]api.Flow, error) {
	view, err := s.view(who)
	if err != nil {
		return nil, err
	}
	return view.Flows(r.URL.Query().Get("q")), nil
}

func (s *server) flow(r *http.Request, who identity, _ none) (api.Flow, error) {
	view, err := s.view(who)
	if err != nil {
		return api.Flow{}, err
	}
	return view.Flow(r.PathValue("name"))
}

func (s *server) shell(r *http.Request, who identity, request api.ShellRequest) (api.ShellResult, error) {
	return s.engine.Shell(r.Context(), who.Caller, r.PathValue("id"), request)
}
