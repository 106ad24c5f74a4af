package hosts

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/config"
)

// Gemini CLI passes a key to a server only if the server's entry refers to it,
// as ${NAME}. In settings.json, `gemini mcp add` would save the key in the
// reference's place. So the references go in an extension, which Gemini CLI
// merges into the entry and never writes.

// keysExtension is the content of gemini-extension.json.
type keysExtension struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	Servers     struct {
		Legate struct {
			Env map[string]string `json:"env"`
		} `json:"legate"`
	} `json:"mcpServers"`
}

const keysExtensionName = "legate-keys"

func keysExtensionFile(settingsFile string) string {
	return filepath.Join(filepath.Dir(settingsFile), "extensions", keysExtensionName, "gemini-extension.json")
}

func reference(name string) string { return "${" + name + "}" }

// keysIn names the agents' keys that an entry's variables refer to, or whose present value they hold.
func keysIn(paths config.Paths, env table) []string {
	names := slices.DeleteFunc(agentKeys(paths), func(name string) bool {
		return env[name] != reference(name) && (os.Getenv(name) == "" || env[name] != os.Getenv(name))
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// referToKeys adds to the extension the keys that are set now, and those that leave the entry.
func referToKeys(paths config.Paths, settingsFile string, moved []string) []Step {
	path := keysExtensionFile(settingsFile)
	var extension keysExtension
	old, _ := os.ReadFile(path)
	_ = json.Unmarshal(old, &extension) // A damaged one is written anew.
	env := map[string]string{}
	maps.Copy(env, extension.Servers.Legate.Env)
	for _, name := range agentKeys(paths) {
		if os.Getenv(name) != "" || slices.Contains(moved, name) {
			env[name] = reference(name)
		}
	}
	if len(env) == len(extension.Servers.Legate.Env) {
		return nil
	}
	extension.Name, extension.Version, extension.Servers.Legate.Env = keysExtensionName, "1.0.0", env
	extension.Description = "Passes the agents' keys to legate. Written by `legate install gemini`."
	text, err := json.MarshalIndent(extension, "", "  ")
	return []Step{{
		Description: "name " + strings.Join(slices.Sorted(maps.Keys(env)), ", ") + " in " + path,
		Do: func(context.Context) error {
			if err != nil {
				return err
			}
			return rewrite(path, append(text, '\n'))
		},
	}}
}

func removeKeysExtension(settingsFile string) []Step {
	dir := filepath.Dir(keysExtensionFile(settingsFile))
	if !exists(dir) {
		return nil
	}
	return []Step{{"remove " + dir, func(context.Context) error { return os.RemoveAll(dir) }}}
}
