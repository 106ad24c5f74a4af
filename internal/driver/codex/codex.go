// Package codex drives OpenAI's Codex through its app server.
package codex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
	"legate/internal/proc"
)

// keyVariable holds a key that `codex exec` reads by itself, and the app server does not.
const keyVariable = "CODEX_API_KEY"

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
	return append(unapplied(a.Name, spec), a.KeyNotice(a.Path(a.Product.Home+"/auth.json"), keyVariable)...), nil
}

func (a *agent) Open(ctx context.Context, spec driver.Spec, launch proc.Launcher) (driver.Conversation, error) {
	var args []string
	if a.Getenv(keyVariable) != "" {
		args = []string{"-c", `cli_auth_credentials_store="ephemeral"`} // The login with that key must not replace the saved one.
	}
	link, err := stdio.Start(launch, a.With(spec.Dir, args, nil), a.Name, a.Product.Login)
	if err != nil {
		return nil, err
	}
	s := &session{Link: link, effort: spec.Effort, totals: map[string]int64{}}
	s.overflow = stdio.Overflow{Folder: spec.Settings, Limit: maxMessage}
	link.ListenRPC(s.handle)
	if err := a.openThread(ctx, s, spec); err != nil {
		link.Close()
		return nil, link.Explain(translate(err))
	}
	return s, nil
}

// initialize logs in if there is a key, and returns the user's config and an administrator's requirements.
func (a *agent) initialize(ctx context.Context, s *session, dir string) (own, requirements stdio.Message, err error) {
	if _, err = s.Call(ctx, "initialize", stdio.Object{"clientInfo": stdio.Object{"name": "legate", "version": "1"}}); err != nil {
		return own, requirements, err
	}
	s.Notify("initialized", stdio.Object{})
	if key := a.Getenv(keyVariable); key != "" {
		if _, err = s.Call(ctx, "account/login/start", stdio.Object{"type": "apiKey", "apiKey": key}); err != nil {
			return own, requirements, driver.Failure(api.Auth, keyVariable+" was refused: "+err.Error())
		}
	}
	var reading sync.WaitGroup
	reading.Go(func() { requirements, _ = s.Call(ctx, "configRequirements/read", nil) }) // An older Codex has none.
	own, err = s.Call(ctx, "config/read", stdio.Object{"cwd": dir})
	reading.Wait()
	return own.Get("config"), requirements.Get("requirements"), err
}

func (a *agent) openThread(ctx context.Context, s *session, spec driver.Spec) error {
	own, requirements, err := a.initialize(ctx, s, spec.Dir)
	if err != nil {
		return err
	}
	held, notices := confine(a.Name, spec, requirements)
	s.Do(func(*stdio.Turn) {
		s.confinement, s.servers = held, serverNames(spec, own)
		for _, notice := range notices {
			s.AddNotice(notice)
		}
	})
	// Each turn sets the real sandbox. A writable one here would record the folder as trusted in the user's config.
	params := stdio.Object{"cwd": spec.Dir, "sandbox": "read-only", "approvalPolicy": held.approval, "config": threadConfig(spec, own)}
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
		return a.ResumeFailed(err.Error())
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
