package daemon

import (
	"net/http"
	"strings"

	"legate/internal/api"
	"legate/internal/engine"
)

// environment is the one that a request sent, or else the one that stands in for it.
func (who identity) environment(sent []string) []string {
	if who.env != nil {
		return who.env
	}
	return sent
}

func (s *server) run(r *http.Request, who identity, request api.RunRequest) (api.Result, error) {
	request.Env = who.environment(request.Env)
	return s.engine.Run(r.Context(), who.Caller, request)
}

func (s *server) send(r *http.Request, who identity, request api.SendRequest) (api.Result, error) {
	request.Env = who.environment(request.Env)
	return s.engine.Send(r.Context(), who.Caller, r.PathValue("id"), request)
}

func (s *server) resume(r *http.Request, who identity, request api.ResumeRequest) (api.Result, error) {
	request.Env = who.environment(request.Env)
	return s.engine.Resume(r.Context(), who.Caller, r.PathValue("id"), request)
}

func (s *server) resumeAll(r *http.Request, who identity, request api.ResumeRequest) (api.Resumed, error) {
	request.Env = who.environment(request.Env)
	return s.engine.ResumeAll(r.Context(), who.Caller, request)
}

func (s *server) child(r *http.Request, who identity, _ none) (api.Result, error) {
	turn, err := queryInt(r, "turn")
	if err != nil {
		return api.Result{}, err
	}
	return s.engine.Child(who.Caller, api.TurnRef{ID: r.PathValue("id"), Turn: turn})
}

func (s *server) stopChild(r *http.Request, who identity, _ none) (api.Result, error) {
	turn, err := queryInt(r, "turn")
	if err != nil {
		return api.Result{}, err
	}
	return s.engine.Stop(r.Context(), who.Caller, api.TurnRef{ID: r.PathValue("id"), Turn: turn})
}

func (s *server) turns(r *http.Request, who identity, _ none) ([]api.Turn, error) {
	return s.engine.Turns(who.Caller, r.PathValue("id"))
}

func statusRequest(r *http.Request) (request api.StatusRequest, err error) {
	query := r.URL.Query()
	request = api.StatusRequest{
		Cwd: query.Get("cwd"), Project: query.Get("project"), Cursor: query.Get("cursor"), All: queryBool(r, "all"),
		Grep: strings.TrimSpace(query.Get("grep")), Unapplied: queryBool(r, "unapplied"), TopLevel: queryBool(r, "top_level"),
	}
	if since := query.Get("since"); since != "" && request.Since.UnmarshalText([]byte(since)) != nil {
		return request, api.Errorf(api.InvalidInput, "since must be a time such as 2026-01-31T09:00:00Z")
	}
	if request.States, err = api.ParseStates(strings.Join(query["state"], ",")); err != nil {
		return request, err
	}
	request.Limit, err = queryInt(r, "limit")
	return request, err
}

func (s *server) status(r *http.Request, who identity, _ none) (api.Status, error) {
	request, err := statusRequest(r)
	if err != nil {
		return api.Status{}, err
	}
	return s.engine.Status(who.Caller, request)
}

func (s *server) watch(w http.ResponseWriter, r *http.Request) {
	stream := &lineStream{w: w}
	request, err := statusRequest(r)
	if err == nil {
		err = s.engine.Watch(r.Context(), identityOf(r).Caller, request, func(status api.Status) error { return stream.send(status) })
	}
	stream.end(err)
}

func (s *server) events(w http.ResponseWriter, r *http.Request) {
	stream := &lineStream{w: w}
	after, err := queryInt(r, "after")
	if err == nil {
		err = s.engine.Events(r.Context(), identityOf(r).Caller, r.PathValue("id"), engine.Reading{After: int64(after), Follow: queryBool(r, "follow")},
			func(event api.Event) error { return stream.write(event) }, stream.flush)
	}
	stream.end(err)
}

func (s *server) wait(w http.ResponseWriter, r *http.Request) {
	stream := &lineStream{w: w}
	request, err := readBody[api.WaitRequest](w, r)
	var results []api.Result
	if err == nil {
		results, err = s.engine.Wait(r.Context(), identityOf(r).Caller, request, func(result api.Result) {
			if request.Progress {
				_ = stream.send(api.WaitUpdate{Progress: &result}) // a caller that has gone ends the wait
			}
		})
	}
	if err == nil {
		err = stream.write(api.WaitUpdate{Results: results})
	}
	stream.end(err)
}
