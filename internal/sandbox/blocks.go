package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"legate/internal/api"
	"legate/internal/files"
)

const (
	// maxBlocks bounds the notices of one turn.
	maxBlocks = 5
	// Errors come at the ends of an output, and in short lines.
	maxScanned = 32 << 10
	maxLine    = 1000
)

// serviceErrors has what programs print when they cannot reach a service.
var serviceErrors = []struct {
	service, what string
	signs         []string
}{
	{api.ServiceDocker, "reach Docker", []string{"connect to the docker daemon", "connect to the docker api", "connect to podman"}},
	{api.ServiceSSHAgent, "use your SSH keys", []string{
		"permission denied (publickey", "host key verification failed", "connection to your authentication agent", "couldn't load public key", "couldn't get agent socket",
	}},
	{api.ServiceGitHub, "use your GitHub login", []string{"could not read username for 'https://github.com", "run:  gh auth login", "run: gh auth login", "gh/hosts.yml: permission denied", "gh/config.yml: permission denied"}},
	{api.ServiceGPG, "use your GPG keys", []string{"gpg failed to sign", "gpg: signing failed", "gpg: fatal: can't create directory", "no secret key"}},
	{api.ServiceNesting, "start a sandbox of its own", []string{
		"bwrap: setting up uid map", "bwrap: creating new namespace failed", "bwrap: failed to make / slave", "bwrap: no permissions to create", "sandbox_apply: operation not permitted",
	}},
}

var (
	deniedSigns  = []string{"read-only file system", "erofs", "permission denied", "eacces", "operation not permitted", "eperm"}
	missingSigns = []string{"no such file", "enoent", "does not exist", "connection refused"}
	unsetSigns   = []string{"not set", "unset", "missing", "required", "unbound", "undefined", "not found", "keyerror", "must be set"}
)

var absolutePath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s'"‘(=\x60]|unix://)(/[\w.@+/-]*[\w/])`) })

func pathsIn(text string) []string {
	var paths []string
	for _, match := range absolutePath().FindAllStringSubmatch(text, -1) {
		paths = append(paths, filepath.Clean(match[1]))
	}
	return paths
}

// Read looks in a tool's output for signs that it ran into the sandbox.
func (t *Turn) Read(output string) {
	if len(output) > 2*maxScanned {
		output = output[:maxScanned] + "\n" + output[len(output)-maxScanned:]
	}
	for line := range strings.Lines(output) {
		if len(line) <= maxLine {
			t.note(t.explain(line))
		}
	}
}

// Refused notes a write that the child asked for, and was denied.
func (t *Turn) Refused(path string) { t.note(t.process.explainWrite(path)) }

func (t *Turn) note(what, remedy string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, known := t.blocks[remedy]; what != "" && !known && len(t.blocks) < maxBlocks {
		t.blocks[remedy] = what
	}
}

// explain returns what a line says was stopped, and the setting that would allow it. Both are empty for most lines.
func (t *Turn) explain(line string) (what, remedy string) {
	c, lower := t.process, strings.ToLower(line)
	says := func(signs []string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(lower, sign) })
	}
	for _, known := range serviceErrors {
		switch {
		case !says(known.signs):
		case known.service == api.ServiceNesting && (c.request.Mechanism != api.ByBubblewrap || os.Geteuid() == 0 || c.layout.Nests):
			return known.what, "use --permission full"
		case !slices.Contains(c.request.Allow, known.service):
			return known.what, allowRemedy(known.service)
		}
	}
	denied := says(deniedSigns)
	if denied || says(missingSigns) {
		paths := pathsIn(line)
		if len(paths) > 1 && strings.HasPrefix(line, paths[0]+": ") {
			paths = paths[1:] // the program that complains
		}
		for _, path := range paths {
			if what, remedy = c.explainPath(files.Resolve(path), denied, says(deniedSigns[:2])); what != "" {
				return what, remedy
			}
		}
		if len(paths) == 0 && c.request.Permission == api.ReadOnly && (says(deniedSigns[:2]) || denied && c.request.Mechanism != api.ByBubblewrap) {
			return c.explainWrite(c.request.Dir)
		}
		if strings.Contains(lower, "config file") && strings.Contains(line, ".git/config") {
			return c.explainWrite(filepath.Join(c.request.GitFolder, "config"))
		}
	}
	if says(unsetSigns) {
		for _, name := range t.withheld {
			if strings.Contains(line, name) {
				return "see the variable " + name, "add " + name + " to `pass_env` in config.yaml"
			}
		}
	}
	return "", ""
}

func (c *Confined) explainPath(path string, denied, readOnly bool) (what, remedy string) {
	info, err := os.Lstat(path)
	switch l := &c.layout; {
	case err == nil && info.Mode()&os.ModeSocket != 0 && !files.Inside(path, slices.Concat(l.Sockets, l.OwnSockets)...):
		return "connect to " + path, allowRemedy(path)
	case l.hides(path) && !readOnly && (err == nil || denied):
		if slices.ContainsFunc(c.request.Hidden, func(own string) bool { return files.Inside(path, files.Resolve(own)) }) {
			return "read " + path, "take it off `hidden` in config.yaml"
		}
		return "read " + path, "add " + path + " to `readable` in config.yaml"
	case !denied && err == nil && l.SystemTemp == replacedTemp && l.inPrivateTemp(path):
		return "read " + path, "add " + path + " to `readable` in config.yaml"
	case readOnly || denied && c.request.Mechanism != api.ByBubblewrap && userWrites(path):
		return c.explainWrite(path)
	}
	return "", ""
}

func (c *Confined) explainWrite(path string) (what, remedy string) {
	r, l := c.request, &c.layout
	folder := path
	for !isDir(folder) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	switch what = "write " + path; {
	case c.Writes(path):
		return "", ""
	case r.Permission == api.ReadOnly && files.Inside(path, r.Dir):
		return "write in its folder", "use --permission workspace"
	case files.Inside(path, slices.Concat(l.Guarded, l.Sealed, l.Hidden)...) || ownFiles(r.Paths).exposedBy(path) != "":
		return what, "use --permission full"
	case ownFiles(r.Paths).exposedBy(folder) != "" && path != folder: // such as the home folder
		if folder = topEntry(path, folder); folder != path {
			folder += separator
		}
	}
	if r.Permission == api.ReadOnly {
		return what, "use --permission workspace --writable " + folder
	}
	return what, "use --writable " + folder + ", or `writable` in config.yaml"
}

func allowRemedy(service string) string {
	return "use --allow " + service + ", or `allow` in config.yaml"
}
