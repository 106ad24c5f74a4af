// Package builtin drives legate's own agent, which turns any model API into a
// child. The agent is this program run as `legate agent`, and speaks ACP.
package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/driver/acp"
	"legate/internal/driver/stdio"
	"legate/internal/proc"
	"legate/internal/product"
)

const (
	// defaultWindow is assumed when neither the config nor the provider gives one.
	defaultWindow = 256 << 10
	// The history is compacted at a share of the window, and at maxThreshold at the latest.
	thresholdShare = 0.45
	maxThreshold   = 118_000
	// A reply, thinking included, may take up to maxOutput tokens if the provider says that the model can.
	defaultOutput = 32_000
	maxOutput     = 64_000
	// maxInput keeps a message within one line of ACP, which holds 10 MiB.
	maxInput = 9 << 20
)

type agent struct {
	name     string
	config   config.Agent
	env      []string
	endpoint Endpoint
}

// New returns the driver of an agent of type openai or anthropic. env is the
// caller's environment with the agent's own variables over it. New makes no
// request; its error is api.AgentUnavailable if the key is not set.
func New(name string, c config.Agent, env []string) (driver.Driver, error) {
	maker := product.Named(c.Type)
	baseURL, keyEnv := maker.URL, maker.Keys[0]
	address, err := url.Parse(strings.TrimSpace(cmp.Or(c.BaseURL, baseURL)))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || address.User != nil || address.RawQuery != "" {
		return nil, api.Errorf(api.InvalidInput, "the base_url of agent %s must look like %s, with no user name or query", name, baseURL)
	}
	// A maker's key goes to no other host unless the config says so.
	official := strings.HasPrefix(baseURL+"/", "https://"+address.Host+"/")
	if official {
		c.APIKeyEnv = cmp.Or(c.APIKeyEnv, keyEnv)
	}
	protocol := cmp.Or(API(c.API), Chat)
	switch {
	case c.Type == "anthropic" && c.API != "":
		return nil, api.Errorf(api.InvalidInput, "agent %s is of type anthropic, which has no choice of api: remove that key", name)
	case c.Type == "anthropic":
		protocol = Messages
	case official && c.API == "":
		protocol = Responses
	}
	endpoint := Endpoint{API: protocol, BaseURL: strings.TrimRight(address.String(), "/"), Key: strings.TrimSpace(proc.Getenv(env, c.APIKeyEnv))}
	if protocol == Messages {
		endpoint.BaseURL = strings.TrimSuffix(strings.TrimSuffix(endpoint.BaseURL, "/messages"), "/v1")
	} else {
		endpoint.BaseURL = strings.TrimSuffix(endpoint.BaseURL, "/chat/completions")
	}
	if c.APIKeyEnv != "" && endpoint.Key == "" {
		return nil, api.Errorf(api.AgentUnavailable, "agent %s needs an API key: set %s", name, c.APIKeyEnv)
	}
	endpoint.Headers, err = config.ExpandHeaders(c.Headers, func(variable string) string { return proc.Getenv(env, variable) })
	if err != nil {
		return nil, api.Errorf(api.AgentUnavailable, "agent %s: %v", name, err)
	}
	return &agent{name, c, env, endpoint}, nil
}

// Traits do not claim SelfEnforced, since nothing but the OS can confine a shell.
func (a *agent) Traits() driver.Traits {
	traits := driver.Traits{Fork: true, Images: true, Writable: a.config.Writable, URL: a.endpoint.BaseURL}
	if a.config.APIKeyEnv != "" {
		traits.Keys = []string{a.config.APIKeyEnv}
	}
	return traits
}

func (a *agent) Check(ctx context.Context, spec driver.Spec) ([]api.Notice, error) {
	_, facts, err := a.settings(ctx, spec)
	if err != nil {
		return nil, err
	}
	notices := a.ollamaNotices(facts)
	if slices.Contains(spec.Tools.Allow, api.ToolWebSearch) && spec.Tools.Has(api.ToolWebSearch) {
		notices = append(notices, api.Noticef(api.NoticeNotApplied, "%s has no web_search: it can search only through an MCP server that the role names", a.name))
	}
	return notices, nil
}

func (a *agent) settings(ctx context.Context, spec driver.Spec) (Settings, facts, error) {
	name, effort := cmp.Or(spec.Model, a.config.Model), strings.ToLower(cmp.Or(spec.Effort, a.config.Effort))
	facts, err := a.describe(ctx, name)
	if err == nil {
		err = stdio.Program{Name: fmt.Sprintf("%s (%s)", a.name, name)}.CheckEffort(effort, facts.efforts)
	}
	window := cmp.Or(a.config.ContextWindow, facts.window, defaultWindow)
	if facts.ollama && facts.window > 0 {
		window = min(window, facts.window)
	}
	// OpenRouter caches other makers' models unasked.
	askForCache := strings.Contains(a.endpoint.BaseURL, "openrouter.ai/") && (strings.Contains(name, "anthropic/") || strings.Contains(name, "qwen/"))
	return Settings{
		Model: Model{
			Endpoint: a.endpoint, Name: name, Effort: effort, AdaptiveThinking: facts.adaptiveThinking, AskForCache: askForCache,
			MaxOutput: min(cmp.Or(facts.maxOutput, defaultOutput), maxOutput, window/4),
		},
		CompactAt: cmp.Or(a.config.CompactAt, min(int(thresholdShare*float64(window)), maxThreshold)),
		Work:      spec.Work, Persona: spec.Persona, Skills: spec.Skills, Permission: spec.Permission, Tools: spec.Tools,
	}, facts, err
}

func (a *agent) Open(ctx context.Context, spec driver.Spec, launch proc.Launcher) (driver.Conversation, error) {
	settings, _, err := a.settings(ctx, spec)
	if err != nil {
		return nil, err
	}
	spec.Model = settings.Model.Name
	preset := acp.Preset{
		Program: stdio.Program{Name: a.name, Command: []string{proc.Self(), "agent"}, Env: a.processEnv()},
		Login:   fmt.Sprintf("set agents.%s.api_key_env in config.yaml to the variable that holds its key", a.name),
		Steer:   true,
		Prepare: func(driver.Spec) (acp.Launch, error) {
			return acp.Launch{Meta: map[string]Settings{"legate": settings}, Model: true, Effort: true, Persona: true}, nil
		},
	}
	if a.config.APIKeyEnv != "" {
		preset.Login = "check the key in " + a.config.APIKeyEnv
	}
	opened, err := acp.New(preset).Open(ctx, spec, launch)
	if err != nil {
		return nil, err
	}
	return conversation{opened}, nil
}

// processEnv adds the agent's own variables, and empties the one that holds its key.
func (a *agent) processEnv() []string {
	var env []string
	for name, value := range a.config.Env {
		env = append(env, name+"="+value)
	}
	if a.config.APIKeyEnv != "" {
		env = append(env, a.config.APIKeyEnv+"=")
	}
	return env
}

// conversation refuses a message that would break the connection.
type conversation struct{ driver.Conversation }

func (c conversation) Run(ctx context.Context, input driver.Input, observer driver.Observer) (driver.Outcome, error) {
	if err := checkSize(input); err != nil {
		return driver.Outcome{StopReason: api.StopOnError}, err
	}
	return c.Conversation.Run(ctx, input, observer)
}

func (c conversation) Steer(ctx context.Context, input driver.Input) error {
	if err := checkSize(input); err != nil {
		return err
	}
	return c.Conversation.Steer(ctx, input)
}

func checkSize(input driver.Input) error {
	encoded, err := json.Marshal(input)
	if len(encoded) > maxInput {
		return api.Errorf(api.LimitExceeded, "a model API takes at most %d MB in one message: put the content in a file, and name it", maxInput>>20)
	}
	return err
}
