package sandbox

import (
	"slices"
	"strings"

	"legate/internal/api"
)

const getBubblewrap = "install the package bubblewrap, and allow it user namespaces"

// gap is a default that a mechanism cannot hold on this machine.
type gap struct {
	// what completes "a child", and fix names what would stop that.
	what, fix string
}

var (
	abstractGap    = gap{"can reach abstract sockets, such as X11's", "Linux 6.12 stops that"}
	socketsGap     = gap{"can reach outside sockets, such as tmux's, Docker's and D-Bus's", "bubblewrap or Landlock ABI 9 stops that"}
	lateSocketsGap = gap{"can reach an outside socket that is made after its start, outside /tmp and the hidden folders", "Landlock ABI 9 stops that"}
	tempGap        = gap{"cannot write /tmp, only TMPDIR", "bubblewrap gives it a /tmp of its own"}
)

func (g gap) String() string { return "a child " + g.what + " (" + g.fix + ")" }

func bubblewrapGaps() []gap {
	var gaps []gap
	if landlockVersion() < landlockSockets {
		gaps = append(gaps, lateSocketsGap)
	}
	if landlockVersion() < landlockScopes {
		gaps = append(gaps, abstractGap)
	}
	if !canOverlay(systemTemp) {
		gaps = append(gaps, gap{"cannot see your files in /tmp", "that takes bubblewrap 0.11, and no mount below /tmp"})
	}
	return gaps
}

func landlockGaps() []gap {
	gaps := []gap{
		{"can change its agent's settings and other conversations, and git's hooks and config", "to stop that, " + getBubblewrap},
		{"can change the mode and times of your files", "bubblewrap stops that"},
		tempGap,
	}
	if landlockVersion() < landlockSockets {
		gaps = append(gaps, socketsGap)
	}
	if landlockVersion() < landlockScopes {
		gaps = append(gaps, abstractGap, gap{"can signal your other processes", "Linux 6.12 stops that"})
	}
	return gaps
}

func seatbeltGaps() []gap {
	const none = "macOS has no way to stop that"
	return []gap{
		{tempGap.what, "macOS has no private /tmp"},
		{"can ask the keychain for its items", "agents keep their logins there"},
		{"can change its agent's conversations that began after its start", none},
		{"can leave a process behind, still confined, by leaving its process group", none},
	}
}

// Gaps says, in at most one notice, which defaults the policy's mechanism cannot hold on this machine.
func (p Policy) Gaps() []api.Notice {
	m, err := find(p.request.Mechanism)
	if err != nil || !p.Confines() {
		return nil
	}
	var gaps []string
	for _, g := range m.gaps() {
		gaps = append(gaps, g.what)
	}
	r := p.request
	if r.Mechanism == api.ByBubblewrap && slices.Contains(r.Allow, api.ServiceNesting) && landlockVersion() >= landlockSockets {
		gaps = append(gaps, lateSocketsGap.what+", since nesting is allowed")
	}
	if r.Mechanism != api.ByLandlock && r.Agent.Undivided {
		gaps = append(gaps, "can change its agent's other conversations, which legate cannot tell from its own")
	}
	if len(gaps) == 0 {
		return nil
	}
	return []api.Notice{api.Noticef(api.NoticeSandboxGap, "under %s here, the child %s. `legate doctor` says more", m.name, strings.Join(gaps, "; it "))}
}
