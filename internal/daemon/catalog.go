package daemon

import (
	"net/http"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/config"
)

func (s *server) agents(r *http.Request, who identity, body api.Environment) ([]api.AgentInfo, error) {
	return s.engine.Agents(r.Context(), who.Caller, who.environment(body.Env))
}

// view is the catalog as the caller's folder sees it.
func (s *server) view(who identity) (*catalog.View, error) {
	cfg, err := config.Load(s.paths, who.Dir)
	if err != nil {
		return nil, err
	}
	return s.catalog.In(who.Dir, cfg).WithEnv(who.env), nil
}

// withFolders takes from the query the variables that move an agent's folder.
// A child's are ignored, or it could have the daemon read what it cannot.
func withFolders(r *http.Request, who identity) identity {
	if who.Child == "" {
		who.env = who.environment(r.URL.Query()["env"])
	}
	return who
}

func (s *server) roles(r *http.Request, who identity, _ none) ([]api.Role, error) {
	view, err := s.view(withFolders(r, who))
	if err != nil {
		return nil, err
	}
	return append([]api.Role{}, view.Roles(r.URL.Query().Get("q"))...), nil
}

func (s *server) role(r *http.Request, who identity, _ none) (api.Role, error) {
	view, err := s.view(withFolders(r, who))
	if err != nil {
		return api.Role{}, err
	}
	return view.Role(r.PathValue("name"))
}

func (s *server) skills(r *http.Request, who identity, _ none) ([]api.Skill, error) {
	view, err := s.view(withFolders(r, who))
	if err != nil {
		return nil, err
	}
	return append([]api.Skill{}, view.Skills(r.URL.Query().Get("q"))...), nil
}

func (s *server) skill(r *http.Request, who identity, _ none) (api.Skill, error) {
	view, err := s.view(withFolders(r, who))
	if err != nil {
		return api.Skill{}, err
	}
	return view.Skill(r.PathValue("name"))
}
