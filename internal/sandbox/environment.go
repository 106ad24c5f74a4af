package sandbox

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/proc"
)

// environment fits a command's variables to the layout, so that programs write
// where they may and look for no service that they cannot reach.
func environment(r Request, l layout, env []string) []string {
	env = withoutServices(r, env)
	set := func(name, value string) { env = append(env, name+"="+value) }
	for _, name := range []string{"TMPDIR", "CLAUDE_CODE_TMPDIR", "TMUX_TMPDIR", "CHROME_CONFIG_HOME"} {
		set(name, l.Temp)
	}
	set("TMPPREFIX", filepath.Join(l.Temp, "zsh")) // for its here-documents
	// The user's runtime folder is hidden, and is of use only if an allowed socket lies there.
	if folder := proc.Getenv(env, "XDG_RUNTIME_DIR"); folder != "" && l.hides(files.Resolve(folder)) &&
		!slices.ContainsFunc(l.Sockets, func(socket string) bool { return files.Inside(socket, files.Resolve(folder)) }) {
		set("XDG_RUNTIME_DIR", l.Temp)
	}

	var java []string
	if l.SystemTemp == sharedTemp {
		java = append(java, `"-Djava.io.tmpdir=`+l.Temp+`"`)
	}
	if l.Network != nil {
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"} {
			value := "http://" + proxyAddress
			if name == "NO_PROXY" {
				value = "localhost,127.0.0.1,::1"
			}
			set(name, value)
			set(strings.ToLower(name), value)
		}
		set("NODE_USE_ENV_PROXY", "1")
		java = append(java, fmt.Sprintf("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%s -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]s", proxyPort))
	}
	if len(java) > 0 {
		set("JAVA_TOOL_OPTIONS", strings.TrimSpace(proc.Getenv(env, "JAVA_TOOL_OPTIONS")+" "+strings.Join(java, " ")))
	}

	if r.Permission == api.ReadOnly { // npx and uvx start most MCP servers, and cannot without a cache
		for _, name := range []string{"npm_config_cache", "UV_CACHE_DIR", "UV_TOOL_DIR"} {
			set(name, filepath.Join(r.Work, "cache", strings.ToLower(name)))
		}
		set("NPM_CONFIG_CACHE", proc.Getenv(env, "npm_config_cache"))
		env = withGitConfig(env, "lfs.storage="+filepath.Join(r.Work, "cache", "lfs")) // even `git status` makes Git LFS write there
	}
	if !signs(r) {
		env = withGitConfig(env, "commit.gpgsign=false", "tag.gpgsign=false")
	}
	return env
}

// withoutServices drops the variables of the services that are not allowed,
// unless pass_env names them or they lead to an allowed socket.
func withoutServices(r Request, env []string) []string {
	names := slices.Clone(sessionVariables)
	for _, name := range slices.Sorted(maps.Keys(services)) {
		if !slices.Contains(r.Allow, name) {
			names = append(names, services[name].addresses...)
		}
	}
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name) && !slices.Contains(r.PassEnv, name) &&
			!slices.ContainsFunc(r.Allow, func(socket string) bool { return filepath.IsAbs(socket) && strings.Contains(value, socket) })
	})
}

// withGitConfig adds settings, each KEY=VALUE, to those that git takes from its environment.
func withGitConfig(env []string, settings ...string) []string {
	count, _ := strconv.Atoi(proc.Getenv(env, "GIT_CONFIG_COUNT"))
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
		count++
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count))
}
