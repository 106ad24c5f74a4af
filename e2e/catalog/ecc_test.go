//go:build e2e

// Package catalog_test runs packs through real npm and git, and roles through real agents.
package catalog_test

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

// serveRegistry makes the world's npm find one version of one package.
func serveRegistry(t *testing.T, w *harness.World, name, version, archive string) string {
	data := []byte(w.ReadFile(archive))
	sum := sha512.Sum512(data)
	registry := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/" + name:
			_, _ = fmt.Fprintf(reply, `{"name": %[1]q, "dist-tags": {"latest": %[2]q}, "versions": {%[2]q: {"name": %[1]q, "version": %[2]q,
				"dist": {"tarball": "http://%[3]s/archive.tgz", "integrity": "sha512-%[4]s"}}}}`, name, version, r.Host, base64.StdEncoding.EncodeToString(sum[:]))
		case "/archive.tgz":
			_, _ = reply.Write(data)
		default:
			http.NotFound(reply, r)
		}
	}))
	t.Cleanup(registry.Close)
	w.Setenv("npm_config_offline", "")
	w.Setenv("npm_config_update_notifier", "false")
	w.Setenv("npm_config_registry", registry.URL)
	return registry.URL
}

func TestAllOfECCLoadsFromNPM(t *testing.T) {
	t.Parallel()
	w := harness.New(t, scripted.Say("unused"))
	serveRegistry(t, w, "ecc-universal", "2.0.0", harness.Tool(t, "ecc/ecc.tgz"))
	if added := w.Must("legate", "pack", "add", "ecc"); !strings.Contains(added, "(2.0.0): 64 roles, 197 skills") {
		t.Errorf("pack add: %s", added)
	}
	var roles []api.Role
	var skills []api.Skill
	w.JSON(&roles, "roles")
	w.JSON(&skills, "skills")
	roles = slices.DeleteFunc(roles, func(role api.Role) bool { return role.Pack != "ecc" })
	if problems := w.Legate("roles").Stderr; len(roles) != 64 || len(skills) != 197 || problems != "" {
		t.Errorf("%d roles and %d skills loaded\n%s", len(roles), len(skills), problems)
	}
	for _, role := range roles {
		if len(role.Tools) == 0 || role.Model != "" || role.Permission == api.Full || role.Description == "" {
			t.Errorf("%+v", role)
		}
	}
}

func TestAnECCPersonaReachesEveryAgentsModel(t *testing.T) {
	t.Parallel()
	for _, agent := range append([]string{"builtin"}, harness.Agents...) {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t, scripted.Say("Planned."))
			w.AddBuiltin("builtin")
			w.Must("legate", "pack", "add", harness.Tool(t, "ecc/ecc.tgz"), "--name", "ecc")
			var role api.Role
			var skill api.Skill
			w.JSON(&role, "roles", "ecc:planner")
			w.JSON(&skill, "skills", "tdd-workflow")

			result := w.Done("run", "--agent", agent, "--role", "ecc:planner", "--skill", skill.Name, "Plan the garden")
			request := w.Model.Last("Plan the garden")
			if len(role.Persona) < 1000 || !request.Contains(role.Persona) {
				t.Error("the model was not given the whole persona")
			}
			if !request.Contains(skill.Source) || request.Contains(skill.Body[:500]) {
				t.Error("the skill should cost one line, with its path")
			}
			// The file lists Read, Grep and Glob, and asks for opus.
			if result.Permission != api.ReadOnly {
				t.Errorf("ran at %s", result.Permission)
			}
			if agent != "claude" && strings.Contains(request.Model, "opus") {
				t.Errorf("the persona's file chose the model %s", request.Model)
			}
			if agent == "claude" && (!request.Offers("Read") || slices.ContainsFunc([]string{"Bash", "Write", "Edit", "WebFetch"}, request.Offers)) {
				t.Errorf("Claude Code offered %v", request.Tools)
			}
		})
	}
}
