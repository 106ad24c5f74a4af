package daemon

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/web"
)

// uiRoutes are the dashboard's. All but the first serve its page alone, which
// comes from the same binary, so they are no part of the public API.
func (s *server) uiRoutes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"POST /v1/ui": handle(s.dashboardLink),

		"GET /v1/ui/session":                         handle(s.session),
		"PUT /v1/ui/drafts":                          handle(s.keepDraft),
		"POST /v1/ui/choices":                        handle(s.choices),
		"POST /v1/ui/markdown":                       handle(markdown),
		"GET /v1/ui/children/{id}/descendants":       handle(s.descendants),
		"GET /v1/ui/children/{id}/turns/{turn}/text": s.wholeAnswer,
		"POST /v1/ui/roles/form":                     withView(s, roleForm),
		"POST /v1/ui/roles/preview":                  withView(s, previewRole),
		"PUT /v1/ui/roles":                           withView(s, (*catalog.View).SaveRole),
		"DELETE /v1/ui/roles":                        withView(s, deleteRole),
		"GET /v1/ui/roles/problems":                  withView(s, catalogProblems),
		"GET /v1/ui/orchestrator":                    handle(s.orchestrator),
		"PUT /v1/ui/orchestrator":                    handle(s.saveOrchestrator),
		"POST /v1/ui/orchestrator/preview":           withView(s, previewOrchestrator),
	}
}

// dashboardLink lets one browser act as the user, from the caller's folder and
// with the caller's environment and ceiling.
func (s *server) dashboardLink(_ *http.Request, who identity, body api.Environment) (api.Link, error) {
	browser := identity{Caller: api.Caller{Dir: who.Dir, Ceiling: who.Ceiling}, env: who.environment(body.Env)}
	if len(browser.env) == 0 {
		return api.Link{}, api.Errorf(api.InvalidInput, `give the variables for the children that the page starts, as {"env": ["PATH=..."]}`)
	}
	gate, err := s.openDashboard()
	if err != nil {
		return api.Link{}, err
	}
	return api.Link{URL: gate.Link(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serveAs(browser, w, r) }))}, nil
}

// openDashboard listens from its first call until the daemon stops. Until then no port is open.
func (s *server) openDashboard() (*web.Gate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dashboard != nil {
		return s.dashboard, nil
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, api.Errorf(api.Internal, "the dashboard cannot listen on loopback (%v): `legate status --watch` needs no port", err)
	}
	s.dashboard = web.NewGate(listener.Addr().(*net.TCPAddr).Port)
	front := &http.Server{
		Handler:           s.dashboard,
		BaseContext:       func(net.Listener) context.Context { return s.ctx },
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelError),
		ReadHeaderTimeout: time.Minute,
		IdleTimeout:       time.Minute,
	}
	go func() { _ = front.Serve(listener) }() // it ends with Close
	context.AfterFunc(s.ctx, func() { _ = front.Close() })
	return s.dashboard, nil
}

type pageSession struct {
	Dir  string `json:"dir"`
	Home string `json:"home"`
	// Drafts are those of an earlier daemon's tabs. Only the first tab gets them.
	Drafts []web.Draft `json:"drafts,omitempty"`
}

func (s *server) session(_ *http.Request, who identity, _ none) (pageSession, error) {
	drafts, err := s.drafts.Claim(s.draftsDir())
	if err != nil {
		s.log.Warn(err.Error(), "component", "daemon", "operation", "read drafts")
	}
	return pageSession{Dir: who.Dir, Home: s.paths.Home, Drafts: drafts}, nil
}

func (s *server) keepDraft(_ *http.Request, _ identity, draft web.Draft) (none, error) {
	return none{}, s.drafts.Keep(s.draftsDir(), draft)
}

func (s *server) draftsDir() string { return filepath.Join(s.paths.State, "drafts") }

type (
	choicesRequest struct {
		Cwd string `json:"cwd"`
	}
	choicesReply struct {
		Roles []api.Role `json:"roles"`
		Flows []api.Flow `json:"flows"`
	}
)

// choices lists what a child that starts in a folder can be given.
func (s *server) choices(_ *http.Request, who identity, request choicesRequest) (choicesReply, error) {
	if filepath.IsAbs(request.Cwd) {
		who.Dir = request.Cwd
	} else {
		who.Dir = filepath.Join(who.Dir, request.Cwd)
	}
	view, err := s.view(who)
	if err != nil {
		return choicesReply{}, err
	}
	flows := view.Flows("")
	for i := range flows {
		if whole, err := view.Flow(flows[i].Name); err == nil { // or starting it says what is wrong
			whole.Script = ""
			flows[i] = whole
		}
	}
	return choicesReply{Roles: append([]api.Role{}, view.Roles("")...), Flows: flows}, nil
}

type (
	markdownRequest struct {
		Text string `json:"text"`
	}
	markdownReply struct {
		HTML string `json:"html"`
	}
)

func markdown(_ *http.Request, _ identity, request markdownRequest) (markdownReply, error) {
	html, err := web.Markdown(request.Text)
	return markdownReply{HTML: html}, err
}

// maxDescendants bounds the tree on a child's page.
const maxDescendants = 800

// descendants lists a child's subtree, which is what that child sees. It always
// holds the child whose work a flow returned.
func (s *server) descendants(r *http.Request, who identity, _ none) (api.Status, error) {
	child, err := s.engine.Child(who.Caller, api.TurnRef{ID: r.PathValue("id")})
	if err != nil {
		return api.Status{}, err
	}
	status, err := s.engine.Status(api.Caller{Child: child.ID}, api.StatusRequest{Limit: maxDescendants})
	if err != nil || status.Cursor == "" || child.WorkOf == "" ||
		slices.ContainsFunc(status.Children, func(listed api.Result) bool { return listed.ID == child.WorkOf }) {
		return status, err
	}
	holder, err := s.engine.Child(who.Caller, api.TurnRef{ID: child.WorkOf})
	status.Children = append(status.Children, holder)
	return status, err
}

// wholeAnswer serves a turn's answer uncut, as plain text whatever it holds.
func (s *server) wholeAnswer(w http.ResponseWriter, r *http.Request) {
	answer, err := s.openAnswer(r)
	if err != nil {
		reply(w, nil, err)
		return
	}
	defer func() { _ = answer.Close() }()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.Copy(w, answer) // the reader has gone
}

func (s *server) openAnswer(r *http.Request) (io.ReadCloser, error) {
	turn, err := strconv.Atoi(r.PathValue("turn"))
	if err != nil {
		return nil, api.Errorf(api.InvalidInput, "the turn must be a whole number")
	}
	result, err := s.engine.Child(identityOf(r).Caller, api.TurnRef{ID: r.PathValue("id"), Turn: turn})
	if err != nil || result.TextPath == "" {
		return io.NopCloser(strings.NewReader(result.Text)), err
	}
	return os.Open(result.TextPath)
}
