package sandbox

const getBubblewrap = "install the package bubblewrap, and allow it user namespaces"

func bubblewrapGaps() []string {
	var gaps []string
	if landlockVersion() < landlockSockets {
		gaps = append(gaps, "a child can reach an outside socket that is made after its start, other than in /tmp and the hidden folders (Landlock ABI 9 stops that)")
	}
	if landlockVersion() < landlockScopes {
		gaps = append(gaps, abstractGap)
	}
	if !canOverlay(systemTemp) {
		gaps = append(gaps, "a child cannot see your files in /tmp (that takes bubblewrap 0.11, and no mount below /tmp)")
	}
	return gaps
}

const (
	abstractGap = "a child can reach abstract sockets, such as X11's (Linux 6.12 stops that)"
	socketsGap  = "a child can reach outside sockets, such as tmux's, Docker's and D-Bus's, and so act outside the sandbox"
)

func landlockGaps() []string {
	gaps := []string{
		"a child can change its agent's settings and other conversations, and at workspace git's hooks and config; a result says if the settings or hooks changed. " +
			"To stop that, " + getBubblewrap,
		"a child can change the mode and times of any of your files, and list the names of hidden ones",
		"/tmp is read-only, so programs must use TMPDIR; and a child cannot start bubblewrap",
	}
	if landlockVersion() < landlockSockets {
		gaps = append(gaps, socketsGap+" (bubblewrap or Landlock ABI 9 stops that)")
	}
	if landlockVersion() < landlockScopes {
		gaps = append(gaps, abstractGap, "a child can signal your other processes (Linux 6.12 stops that)")
	}
	return gaps
}

func seatbeltGaps() []string {
	return []string{
		"/tmp is read-only, so programs must use TMPDIR",
		"a child can ask the keychain for its items, and change the newer conversations of its agent",
		"a process that leaves its process group stays confined, but can outlive its child",
	}
}
