package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"legate/internal/api"
	"legate/internal/config"
)

func TestTheSandboxsKeys(t *testing.T) {
	paths := write(t, "writable: [~/new/]\nHidden: ~/a\nallow: SSH_Agent, ~/b.sock\nnetwork: []\n")
	cfg, home := load(t, paths, ""), paths.Home
	want := api.Reach{Hidden: []string{filepath.Join(home, "a")}, Allow: []string{"ssh-agent", filepath.Join(home, "b.sock")}, Network: []string{}}
	if diff := cmp.Diff(want, cfg.Reach()); diff != "" {
		t.Error(diff)
	}
	if want := filepath.Join(home, "new") + string(filepath.Separator); cfg.Writable[0] != want {
		t.Errorf("the folder to create is %q", cfg.Writable[0])
	}
	for text, want := range map[string]string{
		"allow: [dockr]":                "docker",
		"network: [https://github.com]": "is no host",
		"pass_env: [A=hunter2]":         "names of variables",
		"hidden: [~/*.pem]":             "patterns are not expanded",
		"hidden: [secrets]":             "absolute path",
	} {
		if _, err := config.Load(write(t, text), ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
