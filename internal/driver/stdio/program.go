package stdio

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/proc"
	"legate/internal/product"
)

// Program is an agent's command, as found in one caller's environment.
type Program struct {
	// Name is the agent's, for messages.
	Name    string
	Command []string
	// Product is empty for an agent of which only the protocol is known.
	Product product.Product
	// Env holds the agent's own variables, which go over the caller's.
	Env []string
	// CallerEnv is only read, to find the agent's state and keys.
	CallerEnv []string
	// Writable is state that the user declared, beside what the driver knows of.
	Writable []string
}

// Getenv returns a variable as the agent will see it.
func (p Program) Getenv(name string) string {
	return proc.Getenv(slices.Concat(p.CallerEnv, p.Env), name)
}

// Path returns one of a product's paths as the agent will see it, or "" if its home folder is unknown.
func (p Program) Path(path product.Path) string { return path.Expand(p.home(), p.Getenv) }

func (p Program) home() string {
	if runtime.GOOS == "windows" {
		return p.Getenv("USERPROFILE")
	}
	return p.Getenv("HOME")
}

// Traits adds what the product's row says to what the driver can do.
func (p Program) Traits(can driver.Traits) driver.Traits {
	can.Product, can.Env = p.Product.Name, p.Env
	can.Writable = slices.Concat(product.ExpandAll(p.Product.State, p.home(), p.Getenv), p.Writable)
	can.Keys, can.AnyKey = slices.Concat(can.Keys, p.Product.Keys), can.AnyKey || p.Product.AnyKey
	if p.Product.Resume != "" {
		can.ResumeCommand = func(conversation string) string { return p.Product.Resume + " " + conversation }
	}
	return can
}

// With returns the command that starts the agent in dir, with more arguments
// and variables. It adds the product's own, unless the user's command has them.
func (p Program) With(dir string, args, env []string) proc.Command {
	if own := p.Product.Args; len(own) > 0 && !slices.Contains(p.Command[1:], own[0]) {
		args = slices.Concat(own, args)
	}
	return proc.Command{Argv: slices.Concat(p.Command, args), Dir: dir, Env: slices.Concat(p.Env, env)}
}

// ResumeFailed is the error for a conversation that the agent could not load.
// It names the variables that move the agent's state, since under another
// value the conversation is intact but elsewhere.
func (p Program) ResumeFailed(why string) *api.Error {
	failure := api.Errorf(api.ResumeFailed, "%s could not load the conversation: %s", p.Name, api.Line(why, 300))
	var settings []string
	for _, state := range p.Product.State {
		name := state.Variable()
		if setting := name + "=" + strconv.Quote(p.Getenv(name)); name != "" && !slices.Contains(settings, setting) {
			settings = append(settings, setting)
		}
	}
	if len(settings) > 0 {
		failure.Message += "; it ran with " + strings.Join(settings, " ") + ": if the child began with another value, set that and send again"
	}
	return failure
}

// KeyNotice says so if one of the variables is set although a login is saved in the file.
func (p Program) KeyNotice(loginFile string, variables ...string) []api.Notice {
	for _, variable := range variables {
		if p.Getenv(variable) == "" {
			continue
		}
		if _, err := os.Stat(loginFile); err == nil {
			return []api.Notice{api.Noticef(api.NoticeKeyOverridesLogin,
				"%s is set, so %s bills that key instead of using your saved login; unset it to use the login", variable, p.Name)}
		}
	}
	return nil
}

// CheckEffort refuses an effort that is not among the agent's.
func (p Program) CheckEffort(effort string, known []string) error {
	if effort == "" || slices.Contains(known, effort) {
		return nil
	}
	if len(known) == 0 {
		return api.Errorf(api.EffortUnsupported, "%s offers no effort setting for this model: leave the effort out", p.Name)
	}
	return api.Errorf(api.EffortUnsupported, "%s has no effort %q: use %s", p.Name, effort, strings.Join(known, ", "))
}

// WriteSetting stores a file that configures the agent, and returns its path.
func WriteSetting(spec driver.Spec, name string, content []byte) (string, error) {
	path := filepath.Join(spec.Settings, name)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		return "", api.Errorf(api.Internal, "cannot write the agent's settings: %v", err)
	}
	return path, nil
}
