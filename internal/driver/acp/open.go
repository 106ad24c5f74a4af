package acp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

const protocolVersion = 1

// open initializes the agent, opens the session and applies the spec to it.
func (s *session) open(ctx context.Context, spec driver.Spec, plan Launch, serversTried func()) error {
	hello, err := s.Call(ctx, "initialize", stdio.Object{
		"protocolVersion": protocolVersion,
		"clientInfo":      stdio.Object{"name": "legate", "version": "1"},
		"clientCapabilities": stdio.Object{
			"session": stdio.Object{"notices": stdio.Object{}},
		},
	})
	if err != nil {
		return err
	}
	if version := hello.Get("protocolVersion"); version.Int() != protocolVersion {
		return api.Errorf(api.AgentUnavailable, "%s speaks ACP version %q, and legate version %d", s.preset.Name, api.Line(version.String(), 20), protocolVersion)
	}
	can := hello.Get("agentCapabilities")
	s.images = can.Get("promptCapabilities.image").Bool()

	serversTried()
	if plan.Servers {
		spec.MCPServers = nil
	} else if s.preset.Relay {
		spec.MCPServers = relayedIfNeeded(spec.MCPServers, spec.Tools)
	}
	params := stdio.Object{"cwd": spec.Dir, "mcpServers": s.mcpServers(spec.MCPServers)}
	if plan.Meta != nil {
		params["_meta"] = plan.Meta
	}
	if spec.Persona != "" && !plan.Persona {
		if can.Get("sessionCapabilities.systemPrompt").IsObject() {
			params["systemPrompt"] = stdio.Object{"mode": "append", "content": blocks(driver.Input{Text: spec.Persona})}
		} else {
			s.persona = spec.Persona
		}
	}
	opened, err := s.openSession(ctx, spec, can, params)
	if err != nil && translate(err).Code == api.Auth && s.authenticate(ctx, hello.Get("authMethods")) {
		opened, err = s.openSession(ctx, spec, can, params)
	}
	if err != nil {
		return err
	}
	id := cmp.Or(spec.Resume, opened.Get("sessionId").Str)
	if id == "" {
		return api.Errorf(api.AgentError, "%s opened a session without an id", s.preset.Name)
	}
	s.Do(func(*stdio.Turn) { s.id, s.banner = id, opened.Get("_meta.piAcp.startupInfo").Str })
	return s.configure(ctx, spec, plan, opened)
}

// authenticateWait bounds a login, in case the agent waits for a person after all.
const authenticateWait = 20 * time.Second

// authenticate selects a saved login, which some agents need to be told to use,
// and reports whether that worked. It picks no method that would open a browser
// or ask for a key, since the agent may save that choice over the user's own.
func (s *session) authenticate(ctx context.Context, offered stdio.Message) bool {
	method := s.preset.Product.AuthMethod
	for _, id := range stdio.Strings(offered.Get("#.id")) {
		if method == "" && strings.Contains(strings.ToLower(id), "cached") {
			method = id
		}
	}
	if method == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, authenticateWait)
	defer cancel()
	_, err := s.Call(ctx, "authenticate", stdio.Object{"methodId": method})
	return err == nil
}

func (s *session) openSession(ctx context.Context, spec driver.Spec, can stdio.Message, params stdio.Object) (stdio.Message, error) {
	earlier := cmp.Or(spec.Resume, spec.Fork)
	var method string
	switch {
	case earlier == "":
		return s.Call(ctx, "session/new", params)
	case spec.Resume == "":
		method = "session/fork"
	case can.Get("sessionCapabilities.resume").IsObject():
		method = "session/resume" // This skips the replay.
	case can.Get("loadSession").Bool():
		method = "session/load"
	default:
		return stdio.Message{}, api.Errorf(api.ResumeFailed, "%s cannot load a conversation once its process has ended: fork the child to go on from its log", s.preset.Name)
	}
	params["sessionId"] = earlier
	opened, err := s.Call(ctx, method, params)
	if refusal, ok := errors.AsType[*stdio.RPCError](err); ok && !refusal.Data.Get("code").Exists() {
		if failure := translate(err); failure.Code == api.AgentError {
			err = s.preset.ResumeFailed(failure.Message)
		}
	}
	return opened, err
}

// configure selects the mode, the model and then the effort, whose choices depend on the model.
func (s *session) configure(ctx context.Context, spec driver.Spec, plan Launch, opened stdio.Message) error {
	if plan.Mode != "" {
		if _, err := s.Call(ctx, "session/set_mode", stdio.Object{"sessionId": s.id, "modeId": plan.Mode}); err != nil {
			return err
		}
	}
	options := opened.Get("configOptions")
	s.model = cmp.Or(spec.Model, findOption(options, "model").current, opened.Get("models.currentModelId").Str)
	if spec.Model != "" && !plan.Model {
		changed, err := s.selectModel(ctx, findOption(options, "model"), spec.Model)
		if err != nil {
			return err
		}
		if changed.IsArray() {
			options = changed
		}
	}
	if spec.Effort == "" || plan.Effort {
		return nil
	}
	effort := findOption(options, "thought_level", "effort", "reasoning_effort")
	if err := s.preset.CheckEffort(spec.Effort, effort.values); err != nil {
		return err
	}
	_, err := s.setOption(ctx, effort, spec.Effort)
	return err
}

// selectModel returns the session's options afterwards, if the agent gave them.
func (s *session) selectModel(ctx context.Context, offered option, model string) (options stdio.Message, err error) {
	switch {
	case offered.id == "":
		_, err = s.Call(ctx, "session/set_model", stdio.Object{"sessionId": s.id, "modelId": model})
	case slices.Contains(offered.values, model):
		options, err = s.setOption(ctx, offered, model)
	default:
		hint := cmp.Or(api.Suggest(model, offered.values), ": it offers "+api.Line(strings.Join(offered.values, ", "), 300))
		return options, api.Errorf(api.ModelNotFound, "%s has no model %q%s", s.preset.Name, model, hint)
	}
	if refusal, ok := errors.AsType[*stdio.RPCError](err); ok {
		if refusal.Code == stdio.CodeNoMethod {
			return options, api.Errorf(api.ModelNotFound, "%s offers no choice of model: leave the model out, or set it in the agent's command", s.preset.Name)
		}
		if failure := translate(err); failure.Code == api.AgentError {
			return options, api.Errorf(api.ModelNotFound, "%s refused the model %q: %v", s.preset.Name, model, failure)
		}
	}
	return options, err
}

func (s *session) setOption(ctx context.Context, o option, value string) (stdio.Message, error) {
	reply, err := s.Call(ctx, "session/set_config_option", stdio.Object{"sessionId": s.id, "configId": o.id, "value": value})
	return reply.Get("configOptions"), err
}

// option is a setting that a session offers.
type option struct {
	id, current string
	values      []string
}

// findOption returns the option that has one of the names as its id, or else as its category.
func findOption(options stdio.Message, names ...string) option {
	all := options.Array()
	byID := slices.ContainsFunc(all, func(o stdio.Message) bool { return slices.Contains(names, o.Get("id").Str) })
	for _, o := range all {
		if !slices.Contains(names, o.Get("id").Str) && (byID || !slices.Contains(names, o.Get("category").Str)) {
			continue
		}
		found := option{id: o.Get("id").Str, current: o.Get("currentValue").Str, values: stdio.Strings(o.Get("options.#.value"))}
		for _, group := range o.Get("options.#.options").Array() {
			found.values = append(found.values, stdio.Strings(group.Get("#.value"))...)
		}
		return found
	}
	return option{}
}
