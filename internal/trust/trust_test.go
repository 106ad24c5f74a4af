package trust

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/internal/files"
)

type machine struct {
	t             *testing.T
	home, project string
}

func newMachine(t *testing.T) machine {
	home := files.Resolve(t.TempDir())
	m := machine{t, home, filepath.Join(home, "src", "app")}
	m.write("src/app/.git/HEAD", "")
	m.write("src/app/.envrc", "export A=1\n")
	m.write("src/app/inner/file", "")
	return m
}

func (m machine) must(err error) {
	if m.t.Helper(); err != nil {
		m.t.Fatal(err)
	}
}

func (m machine) write(path, text string) {
	m.must(files.Write(filepath.Join(m.home, path), []byte(text)))
}

func (m machine) miseTrust(folder string) {
	m.write(".local/state/mise/trusted-configs/other", "")
	m.must(os.Symlink(filepath.Join(m.home, folder), filepath.Join(m.home, ".local/state/mise/trusted-configs/link")))
}

func (m machine) direnvAllow(text string) {
	m.write(fmt.Sprintf(".local/share/direnv/allow/%x", sha256.Sum256([]byte(filepath.Join(m.project, ".envrc")+"\n"+text))), "")
}

func TestOnlyWhatTheUserTrustsIsTrusted(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(machine)
		want    []string
	}{
		"nothing":                 {func(machine) {}, nil},
		"mise trust":              {func(m machine) { m.miseTrust("src/app") }, []string{mise}},
		"mise trust next door":    {func(m machine) { m.miseTrust("src/app2") }, nil},
		"mise's setting":          {func(m machine) { m.write(".config/mise/config.toml", "[settings]\ntrusted_config_paths = ['~/src']") }, []string{mise}},
		"direnv allow":            {func(m machine) { m.direnvAllow("export A=1\n") }, []string{direnv}},
		"an .envrc that moved on": {func(m machine) { m.direnvAllow("export A=0\n") }, nil},
		"direnv's whitelist":      {func(m machine) { m.write(".config/direnv/direnv.toml", "[whitelist]\nprefix = ['~/src']") }, []string{direnv}},
	} {
		m := newMachine(t)
		c.prepare(m)
		if got := Tools(filepath.Join(m.project, "inner"), []string{"HOME=" + m.home}); !slices.Equal(got, c.want) {
			t.Errorf("%s: trusted by %q, want %q", name, got, c.want)
		}
	}
}

func TestTheCopyIsTrustedBesideTheUsersOwnSettings(t *testing.T) {
	m := newMachine(t)
	m.write(".config/direnv/direnv.toml", "[global]\nload_dotenv = true\n[whitelist]\nprefix = ['/mine']")
	m.write(".config/direnv/direnvrc", "layout_mine() { :; }")
	env, settings := []string{"HOME=" + m.home, "MISE_TRUSTED_CONFIG_PATHS=/mine"}, filepath.Join(m.home, "settings")
	for range 2 { // as at each start of the child's agent
		added, err := Env([]string{mise, direnv}, m.project, settings, env)
		m.must(err)
		if got := Tools(m.project, append(env[:1:1], added...)); !slices.Equal(got, []string{mise, direnv}) || !strings.Contains(added[0], "=/mine") {
			t.Errorf("%q makes it trusted by %q", added, got)
		}
	}
	for file, want := range map[string][]string{"direnv.toml": {"load_dotenv = true", "/mine"}, "direnvrc": {"layout_mine"}} {
		text, err := os.ReadFile(filepath.Join(settings, direnv, file))
		m.must(err)
		for _, part := range want {
			if !strings.Contains(string(text), part) {
				t.Errorf("the copy of %s lacks %q:\n%s", file, part, text)
			}
		}
	}
}
