package bridge

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
)

const (
	maxLights = 24
	// lightLife is how long a project stays in the header after its last turn.
	lightLife = 10 * time.Minute
	// maxDetailed bounds the children in a tooltip, and maxTrail the steps of each.
	maxDetailed = 5
	maxTrail    = 5
)

type lightsRequest struct {
	// TakenOver names the children whose task the user gave back to the host.
	TakenOver []string `json:"taken_over"`
	// SignedIn is set when DSH's login vouches for whoever asks. Otherwise it may
	// be any program, which learns no more about a child than DSH's own API tells.
	SignedIn bool `json:"signed_in"`
}

// light is one project in DSH's header.
type light struct {
	Path string `json:"path"`
	Name string `json:"name"`
	// State is "working", "ok", "failed", "fallback" or "idle".
	State string `json:"state"`
	// Detail is the tooltip.
	Detail string `json:"detail"`
}

func (b *bridge) lights(ctx context.Context, request lightsRequest) ([]light, error) {
	if !b.driver.attached() {
		return []light{}, nil
	}
	status, err := b.client.Status(ctx, api.StatusRequest{All: true})
	return lightsOf(status, request, time.Now()), err
}

// state is a turn's for its card, and empty while no daemon runs.
func (b *bridge) state(ctx context.Context, turn api.TurnRef) (api.State, error) {
	if !b.driver.attached() {
		return "", nil
	}
	result, err := b.client.Child(ctx, turn)
	if api.Is(err, api.ChildNotFound) {
		return api.Stopped, nil // It was pruned, and its card should stop asking.
	}
	return result.State, err
}

// lightsOf keeps the most recent projects, in a stable order.
func lightsOf(status api.Status, request lightsRequest, now time.Time) []light {
	projects := slices.DeleteFunc(slices.Clone(status.Projects), func(p api.Project) bool {
		return !busy(p) && now.Sub(p.LastActive) > lightLife
	})
	activity := func(p api.Project) time.Time {
		if busy(p) {
			return now
		}
		return p.LastActive
	}
	slices.SortFunc(projects, func(a, b api.Project) int {
		return cmp.Or(activity(b).Compare(activity(a)), cmp.Compare(a.Path, b.Path))
	})

	lights := []light{}
	for _, project := range projects[:min(len(projects), maxLights)] {
		shown := latestWork(project, status.Children)
		lights = append(lights, light{project.Path, filepath.Base(project.Path), stateOf(project, shown, request.TakenOver), tooltip(project, shown, request.SignedIn)})
	}
	slices.SortFunc(lights, func(a, b light) int { return cmp.Compare(a.Path, b.Path) })
	return lights
}

func busy(p api.Project) bool { return p.State != "" && !p.State.Settled() }

// latestWork returns a project's children that are at work or ended last, with
// each that overlapped those. The active and the failed come first.
func latestWork(project api.Project, children []api.Result) []api.Result {
	children = slices.DeleteFunc(slices.Clone(children), func(child api.Result) bool {
		// A child whose parent dealt with its outcome has no say in the light.
		return child.Project != project.Path || child.Parent != "" && child.State.Settled() && child.ID != project.LastID
	})
	slices.SortStableFunc(children, func(a, b api.Result) int {
		return cmp.Or(cmp.Compare(rank(a.State.Settled()), rank(b.State.Settled())), b.Ended.Compare(a.Ended))
	})
	var since time.Time
	for i, child := range children {
		if i > 0 && child.State.Settled() && child.Ended.Before(since) {
			children = children[:i]
			break
		}
		if i == 0 || child.Accepted.Before(since) {
			since = child.Accepted
		}
	}
	slices.SortStableFunc(children, func(a, b api.Result) int { return cmp.Compare(rank(a.State == api.Done), rank(b.State == api.Done)) })
	return children
}

// rank sorts false before true.
func rank(later bool) int {
	if later {
		return 1
	}
	return 0
}

// stateOf gives a project the worst outcome of its latest work.
func stateOf(project api.Project, shown []api.Result, takenOver []string) string {
	if busy(project) {
		return "working"
	}
	if len(shown) == 0 { // It is older than the page of children.
		shown = []api.Result{{ID: project.LastID, State: project.State}}
	}
	var states []string
	for _, child := range shown {
		fellBack := slices.ContainsFunc(child.Notices, func(n api.Notice) bool { return n.Code == api.NoticeFallback })
		switch {
		case child.State == api.Done && fellBack, child.State == api.Failed && slices.Contains(takenOver, child.ID):
			states = append(states, "fallback")
		case child.State == api.Failed:
			states = append(states, "failed")
		case child.State != api.Done:
			states = append(states, "idle")
		}
	}
	for _, state := range []string{"failed", "fallback", "idle"} {
		if slices.Contains(states, state) {
			return state
		}
	}
	return "ok"
}

func tooltip(project api.Project, children []api.Result, signedIn bool) string {
	lines := []string{project.Path, fmt.Sprintf("running: %d, runs: %d, tokens: %d", project.Running, project.Runs, project.Usage.Tokens())}
	for _, child := range children[:min(len(children), maxDetailed)] {
		heading := fmt.Sprintf("%s (%s, %s) %s", child.ID, child.Agent, child.Role, child.State)
		if !signedIn && !strings.HasPrefix(child.Owner, "dsh:") {
			lines = append(lines, "", heading+": started outside DSH, see the dashboard")
			continue
		}
		lines = append(lines, "", heading+": "+child.Title)
		brief := func(step string) string {
			return api.Line(strings.ReplaceAll(step, project.Path+string(filepath.Separator), ""), 100)
		}
		trail := child.Trail
		if last := len(trail) - 1; last >= 0 && trail[last] == child.Step && child.State == api.Running {
			trail = trail[:last]
		}
		for _, step := range trail[max(0, len(trail)-maxTrail):] {
			lines = append(lines, "  · "+brief(step))
		}
		switch {
		case child.Error != nil:
			lines = append(lines, "  "+api.Line(child.Error.Message, 300))
		case child.State == api.Asking:
			lines = append(lines, "  asks: "+api.Line(child.Question, 300))
		case child.Step != "" && !child.State.Settled():
			lines = append(lines, "  now: "+brief(child.Step))
		}
	}
	if more := len(children) - maxDetailed; more > 0 {
		lines = append(lines, "", fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}
