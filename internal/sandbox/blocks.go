package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/proc"
	"legate/internal/product"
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
		"bad owner or permissions on /etc/",
	}},
	{api.ServiceGitHub, "use your GitHub login", []string{"could not read username for 'https://github.com", "run:  gh auth login", "run: gh auth login", "gh/hosts.yml: permission denied", "gh/config.yml: permission denied"}},
	{api.ServiceGPG, "use your GPG keys", []string{"gpg failed to sign", "gpg: signing failed", "gpg: fatal: can't create directory", "no secret key"}},
	{api.ServiceNesting, "start a sandbox of its own", []string{
		"bwrap: setting up uid map", "bwrap: creating new namespace failed", "bwrap: failed to make / slave", "bwrap: no permissions to create", "sandbox_apply: operation not permitted",
	}},
}

var (
	readOnlySigns = []string{"read-only file system", "erofs"}
	deniedSigns   = append([]string{"permission denied", "eacces", "operation not permitted", "eperm"}, readOnlySigns...)
	missingSigns  = []string{"no such file", "enoent", "does not exist", "connection refused", "no server running"}
	unsetSigns    = []string{"not set", "unset", "missing", "required", "unbound", "undefined", "not found", "keyerror", "must be set"}
)

var absolutePath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s'"‘(=\x60]|unix://)(/[\w.@+/-]*[\w/])`) })

var siblingPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\s'"‘](\.\./[\w.@+/-]*\w)`) })

// scriptPlace matches how bash, dash and zsh begin an error in a script.
var scriptPlace = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^:]+:(?: line)? ?\d+:`) })

// checkoutError matches git's failure to write a file, which it names from the repository's root.
var checkoutError = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`unable to (?:unlink old|unlink|create file) '?([^:']+)`)
})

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
func (t *Turn) Refused(path string) { t.note(t.process.explainWrite(path, false)) }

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
	if match := gitLoginError().FindStringSubmatch(line); match != nil {
		if path := c.gitLoginFile(match[1]); path != "" {
			return "use your git login for " + match[1], "add " + path + " to `readable` in config.yaml"
		}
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
	if strings.Contains(lower, "could not write config file") || strings.Contains(lower, "could not lock config file .git") {
		return c.explainWrite(filepath.Join(c.request.GitFolder, "config"), false)
	}
	if match := checkoutError().FindStringSubmatch(line); match != nil && says(deniedSigns) && c.partial() {
		return "update " + match[1] + ", so a git command changed only the child's own folder: see `git status`", c.wholeCheckoutRemedy()
	}
	if denied := says(deniedSigns); denied || says(missingSigns) {
		failed := failure{denied: denied, readOnly: says(readOnlySigns), folder: says([]string{"mkdir", "create directory"})}
		paths := c.subjects(line)
		if len(paths) == 0 && denied {
			paths = []string{c.request.Dir}
		}
		for _, path := range paths {
			if what, remedy = c.explainPath(path, failed); what != "" {
				return what, remedy
			}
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

var gitLoginError = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`could not read (?:Username|Password) for 'https?://(?:[^@']*@)?([\w.-]+)`)
})

// gitLoginFile returns the hidden file in which git would have found its login for a host, or "".
func (c *Confined) gitLoginFile(host string) string {
	for _, path := range c.request.expand([]product.Path{"~/.git-credentials", xdgConfig + "/git/credentials", "~/.netrc"}) {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), host) && c.layout.hides(files.Resolve(path)) {
			return path
		}
	}
	return ""
}

// subjects returns the paths in an error message, without that of the program or script which prints it.
func (c *Confined) subjects(line string) []string {
	line = scriptPlace().ReplaceAllString(line, "")
	if program, rest, found := strings.Cut(line, ": "); found && filepath.IsAbs(program) {
		if _, err := proc.LookPath(program, nil); err == nil {
			line = rest
		}
	}
	paths := pathsIn(line)
	for _, match := range siblingPath().FindAllStringSubmatch(line, -1) {
		paths = append(paths, filepath.Join(c.request.Dir, match[1]))
	}
	return resolveAll(paths)
}

// failure is what an error message says went wrong with a path.
type failure struct {
	// denied is unset if the path seemed to be missing.
	denied, readOnly bool
	// folder is set if one was to be made.
	folder bool
}

func (c *Confined) explainPath(path string, failed failure) (what, remedy string) {
	r, l := c.request, &c.layout
	info, err := os.Lstat(path)
	switch {
	case err == nil && info.Mode()&os.ModeSocket != 0 && !files.Inside(path, slices.Concat(l.Sockets, l.OwnSockets)...):
		return "connect to " + path, allowRemedy(path)
	case l.hides(path) && !failed.readOnly && err != nil:
		return "", "" // it is missing outside too
	case l.hides(path) && !failed.readOnly && files.Inside(path, resolveAll(r.Hidden)...):
		return "read " + path, "take it off `hidden` in config.yaml"
	case l.hides(path) && !failed.readOnly && serviceOf(r, path) != "":
		return "read " + path, allowRemedy(serviceOf(r, path))
	case l.hides(path) && !failed.readOnly,
		!failed.denied && err == nil && l.SystemTemp == replacedTemp && l.inPrivateTemp(path):
		return "read " + path, "add " + path + " to `readable` in config.yaml"
	case failed.readOnly || failed.denied && r.Mechanism != api.ByBubblewrap && userWrites(path):
		return c.explainWrite(path, failed.folder)
	}
	return "", ""
}

// serviceOf returns the service that keeps a hidden path, unless it is allowed already. Allowing it shows less than `readable` would.
func serviceOf(r Request, path string) string {
	for name, folder := range map[string]product.Path{api.ServiceSSHAgent: "~/.ssh", api.ServiceGPG: gnupgHome, api.ServiceGitHub: ghConfig, api.ServiceDocker: dockerHome} {
		if !slices.Contains(r.Allow, name) && files.Inside(path, resolveAll(r.expand([]product.Path{folder}))...) {
			return name
		}
	}
	return ""
}

func (c *Confined) explainWrite(path string, isFolder bool) (what, remedy string) {
	r, l, what := c.request, &c.layout, "write "+path
	// The setting names the path's folder, or else the first folder that is missing.
	open := path
	for !exists(filepath.Dir(open)) {
		open, isFolder = filepath.Dir(open), true
	}
	own := ownFiles(r)
	switch {
	case isFolder && !exists(open):
		open += separator
	case !isDir(open) && (!exists(open) || own.exposedBy(filepath.Dir(open)) == ""):
		open = filepath.Dir(open)
	}
	switch {
	case c.Writes(path):
		return "", ""
	case r.Permission == api.ReadOnly && files.Inside(path, r.Dir, cmp.Or(r.GitFolder, r.Dir)):
		return "write in its folder", "use --permission workspace"
	case files.Inside(path, slices.Concat(l.Guarded, l.Sealed, l.Hidden)...) || own.exposedBy(open) != "":
		return what, "use --permission full"
	case r.Permission == api.ReadOnly:
		return what, "use --permission workspace --writable " + open
	}
	return what, "use --writable " + open + ", or `writable` in config.yaml"
}

func allowRemedy(service string) string {
	return "use --allow " + service + ", or `allow` in config.yaml"
}
