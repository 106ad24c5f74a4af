package sandbox

import (
	"runtime"
	"strings"

	"legate/internal/api"
	"legate/internal/proc"
)

// mechanism is one way to confine a process tree.
type mechanism struct {
	name api.Enforcer
	// probe says where the mechanism comes from, or why it does not work and
	// what would fix that. After the first call it is cheap.
	probe func() (string, error)
	// wrap returns a command that runs the given one, already resolved, inside
	// the layout. Only the inner command gets the environment.
	wrap func(proc.Command, layout) (proc.Command, error)
	// gaps lists what it cannot hold on this machine.
	gaps func() []gap
}

// mechanisms lists this platform's, the best first.
func mechanisms() []mechanism {
	switch runtime.GOOS {
	case "linux":
		return []mechanism{
			{api.ByBubblewrap, probeBubblewrap, wrapBubblewrap, bubblewrapGaps},
			{api.ByLandlock, probeLandlock, wrapLandlock, landlockGaps},
		}
	case "darwin":
		return []mechanism{{api.BySeatbelt, probeSeatbelt, wrapSeatbelt, seatbeltGaps}}
	}
	return nil
}

func find(name api.Enforcer) (mechanism, error) {
	for _, m := range mechanisms() {
		if m.name == name {
			return m, nil
		}
	}
	return mechanism{}, api.Errorf(api.SandboxUnavailable, "there is no sandbox %q on %s: set `sandbox: auto` in config.yaml", name, runtime.GOOS)
}

// Choose returns the mechanism for config.yaml's sandbox setting. It is
// api.ByNone for "off", and for "auto" where nothing works. A named mechanism
// that does not work is api.SandboxUnavailable.
func Choose(setting string) (api.Enforcer, error) {
	switch setting = strings.ToLower(strings.TrimSpace(setting)); setting {
	case "off":
		return api.ByNone, nil
	case "", "auto":
		for _, m := range mechanisms() {
			if _, err := m.probe(); err == nil {
				return m.name, nil
			}
		}
		return api.ByNone, nil
	}
	m, err := find(api.Enforcer(setting))
	if err != nil {
		return "", err
	}
	if _, err := m.probe(); err != nil {
		return "", api.Errorf(api.SandboxUnavailable, "config.yaml asks for the sandbox %s, but %v", m.name, err)
	}
	return m.name, nil
}

// Diagnosis is the state of one mechanism on this machine.
type Diagnosis struct {
	Mechanism api.Enforcer `json:"mechanism"`
	Works     bool         `json:"works"`
	// Detail says where it comes from, or why it fails and how to fix that.
	Detail string `json:"detail"`
	// Gaps lists what a working mechanism cannot stop.
	Gaps []string `json:"gaps,omitempty"`
}

// Diagnose tries each of this platform's mechanisms, in the order in which
// "auto" does. Windows has none.
func Diagnose() []Diagnosis {
	var found []Diagnosis
	for _, m := range mechanisms() {
		if detail, err := m.probe(); err != nil {
			found = append(found, Diagnosis{Mechanism: m.name, Detail: err.Error()})
		} else {
			working := Diagnosis{Mechanism: m.name, Works: true, Detail: detail}
			for _, g := range m.gaps() {
				working.Gaps = append(working.Gaps, g.String())
			}
			found = append(found, working)
		}
	}
	return found
}
