package product

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	env := map[string]string{"MOVED": "/moved/", "ODD": "/a$b"}
	for _, c := range []struct {
		path       Path
		home, want string
	}{
		{"~/.agent/", "/home/u", "/home/u/.agent/"},
		{"${UNSET:-~/.agent}/settings.json", "/home/u", "/home/u/.agent/settings.json"},
		{"${MOVED:-~/.agent}/hooks/", "/home/u", "/moved/hooks/"},
		{"${MOVED:-~}/.agent", "", "/moved/.agent"},
		{"${ODD:-~}/x", "/home/u", "/a$b/x"},
		{"${UNSET:-~/.agent}/", "", ""},
		{"", "/home/u", ""},
	} {
		if got := c.path.Expand(c.home, func(name string) string { return env[name] }); got != filepath.FromSlash(c.want) {
			t.Errorf("%s gave %q, want %q", c.path, got, c.want)
		}
	}
}

func TestEveryRowIsComplete(t *testing.T) {
	var names []string
	for _, p := range All() {
		for _, name := range append([]string{p.Name}, p.Aliases...) {
			if slices.Contains(names, name) {
				t.Errorf("two products are called %s", name)
			}
			names = append(names, name)
		}
		switch {
		case p.Title == "":
			t.Errorf("%s has no title", p.Name)
		case p.IsAPI() && (p.URL == "" || p.DefaultModel == "" || len(p.Keys) != 1):
			t.Errorf("%s needs an address, a model and one key", p.Name)
		case !p.IsAPI() && p.Type != "" && (p.Program == "" || p.Login == "" || len(p.State) == 0):
			t.Errorf("%s needs a program, a way to log in, and state", p.Name)
		}
		for _, guarded := range p.Guarded {
			if !slices.ContainsFunc(p.State, func(state Path) bool { return strings.HasPrefix(string(guarded), string(state)) }) {
				t.Errorf("%s guards %s, which is not in its state", p.Name, guarded)
			}
		}
	}
}
