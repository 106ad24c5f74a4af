// Package sandbox turns a permission into a confinement that the operating
// system holds for a whole process tree: what it may write, read and connect to.
// docs/security.md says what that does and does not promise.
package sandbox

import (
	"os"
	"slices"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/proc"
)

// Request describes a child. Its paths are absolute. One that ends in a
// separator is a folder, and is created if it is missing.
type Request struct {
	// Mechanism is what Choose returned.
	Mechanism  api.Enforcer
	Permission api.Permission
	// Dir is the child's folder, with its links resolved when it was granted:
	// a link that has appeared in it since may be a child's work, and is refused.
	Dir string
	// GitFolder is what the function of that name gave when Dir was granted. No
	// other is writable, wherever the child has made its .git lead since.
	GitFolder string
	// Work is writable at every level.
	Work string
	// Extra and Opened are writable at api.Workspace. Like Dir, Opened had its
	// links resolved when it was granted.
	Extra, Opened []string
	// Shown lists what the child may read of legate's state, beside Work, the
	// program, the packs and the socket.
	Shown []string
	// Shelves, if set, adds folders to Shown that depend on what is hidden. They are created if they are missing.
	Shelves func(hidden []string) []string
	api.Reach
	// Credentials adds to the built-in hidden list the files that withheld variables name.
	Credentials []string
	Agent       Agent
	Paths       config.Paths
	// Env is the root caller's, which says where caches, credentials and services are.
	Env []string

	// seen is set only in the copy that one look at the disk uses.
	seen resolver
}

// Agent is what the child's agent needs, at every level.
type Agent struct {
	// Readable is taken off the hidden list. Writable is its own state.
	Readable, Writable []string
	// Guarded and Sealed stay read-only inside writable paths, where the mechanism
	// allows. A guarded path is also watched, and gets a placeholder if it is missing.
	Guarded, Sealed []string
	// Watched is reported if it changes, but can have no placeholder.
	Watched []string
	// Folder is the agent's own. The scripts and instructions directly in it are watched, whatever their names.
	Folder string
	// Swapped maps a folder to the one that the child sees in its place. Scratch
	// lists folders whose writes are thrown away. Both need bubblewrap.
	Swapped map[string]string
	Scratch []string
	// Undivided is set if Writable holds the user's other conversations too.
	Undivided bool
	// Hosts are reachable whatever Network says.
	Hosts []string
}

// Policy starts processes under one child's confinement.
type Policy struct{ request Request }

// Plan checks a request, and changes nothing. Below api.Full it refuses a
// writable path that would let the child act as the user, and a limit on the
// network that the mechanism cannot hold.
func Plan(request Request) (Policy, error) {
	if request.Permission == api.Full {
		return Policy{request}, nil
	}
	if err := checkNetwork(request); err != nil {
		return Policy{}, err
	}
	if request.Mechanism != api.ByNone {
		if _, err := grants(request.looking()); err != nil {
			return Policy{}, err
		}
	}
	return Policy{request}, nil
}

// Confines reports whether the operating system holds the policy.
func (p Policy) Confines() bool {
	return p.request.Permission != api.Full && p.request.Mechanism != api.ByNone
}

// Start is a proc.Launcher. It looks at the disk afresh each time, so a path
// that has since been created is covered, and one that was swapped is refused.
// If the policy confines, the process is a *Confined.
func (p Policy) Start(command proc.Command) (proc.Process, error) {
	if !p.Confines() {
		temp, err := makeTemp(p.request.Work)
		if err != nil {
			return nil, err
		}
		command.Env = append(slices.Clip(command.Env), "TMPDIR="+temp)
		return proc.Start(command)
	}
	m, err := find(p.request.Mechanism)
	if err != nil {
		return nil, err
	}
	c := &Confined{request: p.request}
	c.Process, err = proc.StartPrepared(func() (proc.Command, error) { return c.prepare(m, command) })
	if err != nil {
		c.release()
		return nil, err
	}
	go func() {
		<-c.Done()
		c.release()
	}()
	return c, nil
}

// Confined is a process tree inside a sandbox.
type Confined struct {
	proc.Process
	request Request
	layout  layout
	pins    []pin
	// entries is what Landlock was told to keep readable.
	entries    map[string]os.FileInfo
	seenInTemp tempSightings
	// proxy is nil unless the network is limited.
	proxy *proxy
}

func (c *Confined) prepare(m mechanism, command proc.Command) (proc.Command, error) {
	command, err := proc.Resolve(command)
	if err != nil {
		return command, err
	}
	if c.layout, err = prepare(c.request, command); err != nil {
		return command, err
	}
	if c.request.Network != nil {
		if c.proxy, err = startProxy(c.request, &c.layout); err != nil {
			return command, err
		}
	}
	c.watch()
	command.Env = environment(c.request, c.layout, command.Env)
	if command, err = proc.Resolve(command); err != nil { // which keeps each variable once
		return command, err
	}
	return m.wrap(command, c.layout)
}

// Writes reports whether the child can write a path, if only in private.
func (c *Confined) Writes(path string) bool {
	l := &c.layout
	path = files.Resolve(path)
	return l.writes(path) || l.inPrivateTemp(path)
}

func (c *Confined) release() {
	for _, p := range c.pins {
		p.release()
	}
	if c.proxy != nil {
		c.proxy.close()
	}
}
