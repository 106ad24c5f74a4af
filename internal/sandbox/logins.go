package sandbox

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/proc"
)

// askTimeout bounds a program that is asked, outside the sandbox, where a login is.
const askTimeout = 10 * time.Second

func (r Request) ask(ctx context.Context, argv ...string) string {
	return strings.TrimSpace(string(r.output(ctx, argv...)))
}

// output runs one of the user's own programs, in no project, and returns what it printed.
func (r Request) output(ctx context.Context, argv ...string) []byte {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	program, err := proc.LookPath(argv[0], r.Env)
	if err != nil || files.Inside(files.Resolve(program), r.Dir) {
		return nil
	}
	// No keeper: gpg's agent must outlive the command that starts it.
	command := exec.CommandContext(ctx, program, argv[1:]...)
	command.Dir, command.Env, command.WaitDelay = separator, r.Env, time.Second
	output, _ := command.Output() // the child's own use of the service will say what is wrong
	return output
}

// OpenServices readies the allowed services whose logins lie behind a hidden
// folder or the desktop's keyring. It returns the policy that reaches them, and
// the variables to add, which may hold credentials.
func (p Policy) OpenServices(ctx context.Context) (Policy, []string, error) {
	r := p.request
	var env []string
	if !p.Confines() {
		return p, nil, nil
	}
	if slices.Contains(r.Allow, api.ServiceGitHub) && r.getenv("GH_TOKEN") == "" && r.getenv("GITHUB_TOKEN") == "" {
		if token := r.ask(ctx, "gh", "auth", "token"); token != "" {
			env = append(env, "GH_TOKEN="+token)
		}
	}
	if slices.Contains(r.Allow, api.ServiceGPG) {
		r.ask(ctx, "gpgconf", "--launch", "gpg-agent")
		// Through this socket the agent signs, but exports no key.
		if socket := r.ask(ctx, "gpgconf", "--list-dirs", "agent-extra-socket"); filepath.IsAbs(socket) {
			home, err := makeGPGHome(ctx, r, socket)
			if err != nil {
				return p, nil, api.Errorf(api.Internal, "cannot prepare GPG for the child: %v", err)
			}
			p.request.Allow, env = append(slices.Clone(r.Allow), socket), append(env, "GNUPGHOME="+home)
		}
	}
	return p, env, nil
}

// makeGPGHome gives the child a GNUPGHOME with the user's public keys, and the socket as its agent's.
func makeGPGHome(ctx context.Context, r Request, socket string) (string, error) {
	temp, err := makeTemp(r.Work)
	if err != nil {
		return "", err
	}
	work, err := os.OpenRoot(r.Work) // the child can plant links in there
	if err != nil {
		return "", err
	}
	defer func() { _ = work.Close() }()
	const home = "tmp/gnupg"
	if err := cmp.Or(work.RemoveAll(home), work.MkdirAll(home, 0o700), work.Symlink(socket, home+"/S.gpg-agent")); err != nil {
		return "", err
	}
	// An export also serves a user whose keys are kept by keyboxd.
	keys := r.output(ctx, "gpg", "--batch", "--export")
	if err := cmp.Or(work.WriteFile(home+"/pubring.gpg", keys, 0o600), work.WriteFile(home+"/gpg.conf", []byte("no-autostart\n"), 0o600)); err != nil {
		return "", err
	}
	return filepath.Join(temp, "gnupg"), nil
}
