// Package codex drives OpenAI's Codex through its app server.
package codex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
	"legate/internal/proc"
)

// maxMessage is just under the 1,048,576 characters that Codex accepts.
const maxMessage = 1_000_000

type agent struct{ stdio.Program }

// New returns the driver of Codex.
func New(program stdio.Program) driver.Driver { return &agent{program} }

func (a *agent) Traits() driver.Traits {
	return a.Program.Traits(driver.Traits{
		Fork: true, Schema: true, Images: true, WebSearch: true, SelfEnforced: true,
		Keys: ProviderKeys(a.Path(a.Product.Home + "/config.toml")),
	})
}

// ProviderKeys names the key variables of the model providers in a config.toml
// of Codex's. A file that cannot be read has none, and is for Codex to report.
func ProviderKeys(configFile string) []string {
	var config struct {
		Providers map[string]struct {
			Key string `toml:"env_key"`
		} `toml:"model_providers"`
	}
	text, _ := os.ReadFile(configFile)
	_ = toml.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &config)
	var keys []string
	for _, provider := range config.Providers {
		if provider.Key != "" {
			keys = append(keys, provider.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (a *agent) Check(_ context.Context, spec driver.Spec) ([]api.Notice, error) {
	if err := a.CheckEffort(spec.Effort, a.Product.Efforts); err != nil {
		return nil, err
	}
	return unapplied(a.Name, spec), nil
}

func (a *agent) Open(ctx context.Context, spec driver.Spec, launch proc.Launcher) (driver.Conversation, error) {
	link, err := stdio.Start(launch, a.With(spec.Dir, nil, nil), a.Name, a.Product.Login)
	if err != nil {
		return nil, err
	}
	s := &session{Link: link, sandbox: sandboxPolicy(spec), effort: spec.Effort, totals: map[string]int64{}}
	s.overflow = stdio.Overflow{Folder: spec.Settings, Limit: maxMessage}
	link.ListenRPC(s.handle)
	if err := a.openThread(ctx, s, spec); err != nil {
		link.Close()
		return nil, link.Explain(translate(err))
	}
	return s, nil
}

func (a *agent) openThread(ctx context.Context, s *session, spec driver.Spec) error {
	if _, err := s.Call(ctx, "initialize", stdio.Object{"clientInfo": stdio.Object{"name": "legate", "version": "1"}}); err != nil {
		return err
	}
	s.Notify("initialized", stdio.Object{})
	own, err := s.Call(ctx, "config/read", stdio.Object{"cwd": spec.Dir})
	if err != nil {
		return err
	}
	// Each turn sets the real sandbox. A writable one here would record the folder as trusted in the user's config.
	params := stdio.Object{"cwd": spec.Dir, "sandbox": "read-only", "approvalPolicy": "never", "config": threadConfig(spec, own.Get("config"))}
	if spec.Model != "" {
		params["model"] = spec.Model
	}
	if spec.Persona != "" {
		params["developerInstructions"] = spec.Persona
	}
	method, earlier := "thread/start", cmp.Or(spec.Resume, spec.Fork)
	if earlier != "" {
		method, params["threadId"], params["excludeTurns"] = "thread/fork", earlier, true
	}
	if spec.Resume != "" {
		method = "thread/resume"
	}
	opened, err := s.Call(ctx, method, params)
	if _, refused := errors.AsType[*stdio.RPCError](err); refused && earlier != "" && translate(err).Code == api.AgentError {
		return api.Errorf(api.ResumeFailed, "%s could not load conversation %s: %s", a.Name, earlier, api.Line(err.Error(), 300))
	}
	if err != nil {
		return err
	}
	s.Do(func(*stdio.Turn) {
		s.thread, s.model = opened.Get("thread.id").Str, opened.Get("model").Str
		if earlier == "" {
			s.totals[s.thread] = 0
		}
	})
	if method != "thread/fork" || spec.Persona == "" {
		return nil
	}
	// A fork keeps its source's instructions, whatever it is given.
	_, err = s.Call(ctx, "thread/inject_items", stdio.Object{"threadId": s.thread, "items": []stdio.Object{{
		"type": "message", "role": "developer",
		"content": []stdio.Object{{"type": "input_text", "text": "From here on, your role is this one:\n\n" + spec.Persona}},
	}}})
	return err
}
