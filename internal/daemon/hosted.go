package daemon

import (
	"net/http"

	"legate/internal/api"
	"legate/internal/driver/hosted"
)

// attachHost streams commands to the calling host, for as long as it listens.
// Once its last process has gone, its idle children hold no process either.
func (s *server) attachHost(w http.ResponseWriter, r *http.Request) {
	host := identityOf(r).Host
	if host == "" {
		reply(w, nil, api.Errorf(api.InvalidInput, "only a caller that names its host can attach"))
		return
	}
	stream := &lineStream{w: w}
	stream.end(s.hub.Serve(r.Context(), host, func(command hosted.Command) error { return stream.send(command) }))
	if !s.hub.Attached(host) {
		s.local.ReleaseIdle(host)
	}
}

func (s *server) hostReports(_ *http.Request, _ identity, reports []hosted.Report) (none, error) {
	for _, report := range reports {
		s.hub.Deliver(report)
	}
	return none{}, nil
}
