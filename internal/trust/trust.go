// Package trust lets tools that trust a project by its path, mise and direnv, work
// in a copy of a project that the user has trusted. The trust lives in the child's
// environment alone, so the user's own shell never runs what a child wrote there.
package trust

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/proc"
)

// The tools, by the names that grants store.
const (
	mise   = "mise"
	direnv = "direnv"
)

// Tools names those that trust the project around dir, for a user with this environment.
func Tools(dir string, env []string) (tools []string) {
	if user(env).miseTrusts(dir) {
		tools = append(tools, mise)
	}
	if user(env).direnvTrusts(dir) {
		tools = append(tools, direnv)
	}
	return tools
}

// Env returns the variables that make the tools trust the folder too. It may
// write in settings, a folder that the child can read and not write.
func Env(tools []string, folder, settings string, env []string) (added []string, err error) {
	if slices.Contains(tools, mise) {
		added = append(added, "MISE_TRUSTED_CONFIG_PATHS="+strings.Join(append(user(env).misePaths(), folder), string(filepath.ListSeparator)))
	}
	if slices.Contains(tools, direnv) {
		copied := filepath.Join(settings, direnv)
		added, err = append(added, "DIRENV_CONFIG="+copied), user(env).copyDirenvConfig(copied, folder)
	}
	return added, err
}

// user is an environment, from which the tools' folders follow.
type user []string

func (u user) get(name string) string { return proc.Getenv(u, name) }

// folder returns a tool's folder below an XDG one, whose default lies in the home folder.
func (u user) folder(xdg, inHome, tool string) string {
	return filepath.Join(cmp.Or(u.get(xdg), filepath.Join(u.get("HOME"), inHome)), tool)
}

func (u user) expand(paths []string) []string {
	expanded := make([]string, len(paths))
	for i, path := range paths {
		expanded[i] = files.Resolve(config.Paths{Home: u.get("HOME")}.Expand(path))
	}
	return expanded
}

// readTOML leaves into as it was if the file cannot be read: the tool reports that itself.
func readTOML(path string, into any) {
	if data, err := os.ReadFile(path); err == nil {
		_ = toml.Unmarshal(data, into)
	}
}

// misePaths returns mise's setting trusted_config_paths, which the variable overrides.
func (u user) misePaths() []string {
	if paths := u.get("MISE_TRUSTED_CONFIG_PATHS"); paths != "" {
		return u.expand(filepath.SplitList(paths))
	}
	var global struct {
		Settings struct {
			Paths []string `toml:"trusted_config_paths"`
		}
	}
	folder := cmp.Or(u.get("MISE_CONFIG_DIR"), u.folder("XDG_CONFIG_HOME", ".config", mise))
	readTOML(cmp.Or(u.get("MISE_GLOBAL_CONFIG_FILE"), filepath.Join(folder, "config.toml")), &global)
	return u.expand(global.Settings.Paths)
}

// miseTrusts also reads the links that `mise trust` makes, one to each trusted folder.
func (u user) miseTrusts(dir string) bool {
	links := filepath.Join(cmp.Or(u.get("MISE_STATE_DIR"), u.folder("XDG_STATE_HOME", ".local/state", mise)), "trusted-configs")
	entries, _ := os.ReadDir(links) // none until something is trusted
	return files.Inside(dir, u.misePaths()...) || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		target, err := os.Readlink(filepath.Join(links, entry.Name()))
		return err == nil && files.Inside(files.Resolve(target), files.RepoRoot(dir))
	})
}

func (u user) direnvFolder() string {
	return cmp.Or(u.get("DIRENV_CONFIG"), u.folder("XDG_CONFIG_HOME", ".config", direnv))
}

// direnvTrusts looks at the nearest .envrc in the project. `direnv allow` makes a
// file whose name is a hash of that one's path and text.
func (u user) direnvTrusts(dir string) bool {
	for root := files.RepoRoot(dir); ; dir = filepath.Dir(dir) {
		path := filepath.Join(dir, ".envrc")
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			var settings struct {
				Whitelist struct{ Prefix, Exact []string }
			}
			readTOML(filepath.Join(u.direnvFolder(), "direnv.toml"), &settings)
			text, _ := os.ReadFile(path) // an unreadable file matches no hash
			hash := sha256.Sum256(append([]byte(path+"\n"), text...))
			_, err := os.Stat(filepath.Join(u.folder("XDG_DATA_HOME", ".local/share", direnv), "allow", hex.EncodeToString(hash[:])))
			exact := u.expand(settings.Whitelist.Exact)
			return err == nil || files.Inside(path, u.expand(settings.Whitelist.Prefix)...) || slices.Contains(exact, path) || slices.Contains(exact, dir)
		}
		if dir == root {
			return false
		}
	}
}

// copyDirenvConfig makes a folder like the user's own, with one more trusted prefix.
func (u user) copyDirenvConfig(copied, trusted string) error {
	settings := map[string]any{}
	readTOML(filepath.Join(u.direnvFolder(), "direnv.toml"), &settings)
	whitelist, _ := settings["whitelist"].(map[string]any)
	if whitelist == nil {
		whitelist = map[string]any{}
	}
	prefixes, _ := whitelist["prefix"].([]any)
	whitelist["prefix"], settings["whitelist"] = append(prefixes, trusted+string(filepath.Separator)), whitelist
	data, err := toml.Marshal(settings)
	if err == nil {
		err = files.Write(filepath.Join(copied, "direnv.toml"), data)
	}
	for _, name := range []string{"direnvrc", "lib"} {
		if linkErr := os.Symlink(filepath.Join(u.direnvFolder(), name), filepath.Join(copied, name)); !errors.Is(linkErr, fs.ErrExist) {
			err = cmp.Or(err, linkErr)
		}
	}
	return err
}
