package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/driver/flows"
)

// daemon is the part of client.Client that a flow uses.
type daemon interface {
	Run(context.Context, api.RunRequest) (api.Result, error)
	Send(ctx context.Context, id string, request api.SendRequest) (api.Result, error)
	Resume(ctx context.Context, id string, request api.ResumeRequest) (api.Result, error)
	Wait(context.Context, api.WaitRequest, func(api.Result)) ([]api.Result, error)
	Child(context.Context, api.TurnRef) (api.Result, error)
	Shell(ctx context.Context, id string, request api.ShellRequest) (api.ShellResult, error)
	Diff(ctx context.Context, id string, request api.DiffRequest) (api.Changes, error)
	Apply(ctx context.Context, id string, request api.ApplyRequest) (api.Changes, error)
	Discard(ctx context.Context, id string) (api.Changes, error)
	Agents(context.Context) ([]api.AgentInfo, error)
}

// host is the flow's own turn. It is safe for concurrent use.
type host interface {
	emit(api.Event)
	// ask blocks until the flow's caller answers, or ctx ends.
	ask(ctx context.Context, question string) (answer string, ok bool)
}

// actor carries out a script's calls. It is safe for concurrent use.
type actor struct {
	daemon daemon
	host
	self     string
	defaults flows.Defaults
	// resumed is set if an earlier run may have begun a call.
	resumed bool
}

// perform returns a call's value. A turn that is not done has both a value and an error.
func (a actor) perform(ctx context.Context, r request, try attempt) (any, error) {
	switch r.Verb {
	case "delegate":
		return withOptions(r, func(run api.RunRequest) (any, error) {
			run.Task, run.Key = r.Text, try.key
			a.defaults.Fill(&run)
			return a.delegate(ctx, run, try.earlier)
		})
	case "send":
		return withOptions(r, func(send api.SendRequest) (any, error) {
			send.Message, send.Key, send.Queue = r.Text, try.key, true
			return a.send(ctx, r.ID, send, try.earlier)
		})
	case "sh":
		return withOptions(r, func(where struct{ In string }) (any, error) {
			return valueOf(a.daemon.Shell(ctx, cmp.Or(where.In, a.self), api.ShellRequest{Command: r.Text}))
		})
	case "diff":
		return withOptions(r, func(diff api.DiffRequest) (any, error) { return valueOf(a.daemon.Diff(ctx, r.ID, diff)) })
	case "apply":
		return withOptions(r, func(apply api.ApplyRequest) (any, error) { return valueOf(a.daemon.Apply(ctx, r.ID, apply)) })
	case "discard":
		return valueOf(a.discard(ctx, r.ID))
	}
	return valueOf(a.agents(ctx))
}

// withOptions decodes a call's options as the request that they belong to.
func withOptions[T any](r request, use func(T) (any, error)) (any, error) {
	var options T
	encoded, err := json.Marshal(r.Options)
	if err == nil {
		err = json.Unmarshal(encoded, &options)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, api.Errorf(api.InvalidInput, "the option %s of %s cannot be a %s: see `legate flows --types`", wrong.Field, r.Verb, wrong.Value)
	} else if err != nil {
		return nil, api.Errorf(api.InvalidInput, "the options of %s cannot be read: %v", r.Verb, err)
	}
	return use(options)
}

func valueOf[T any](value T, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return value, nil
}

// discard also succeeds if an earlier run was killed just after it.
func (a actor) discard(ctx context.Context, id string) (api.Changes, error) {
	changes, err := a.daemon.Discard(ctx, id)
	if a.resumed && api.Is(err, api.InvalidInput) {
		if child, _ := a.daemon.Child(ctx, api.TurnRef{ID: id}); child.Work == api.WorkDiscarded {
			return api.Changes{ID: child.ID, Files: []string{}}, nil
		}
	}
	return changes, err
}

// agents lists those that can work where the flow's children run, the preferred one first.
func (a actor) agents(ctx context.Context) ([]string, error) {
	all, err := a.daemon.Agents(ctx)
	names, preferred := []string{}, a.defaults.Agent
	for _, agent := range all {
		here := agent.Machine == ""
		if on := a.defaults.On; on != "" {
			here = !here && (on == "any" || slices.Contains(agent.Labels, on))
		}
		if here && agent.Available && !agent.LimitedUntil.After(time.Now()) && !slices.Contains(names, agent.Name) {
			if names = append(names, agent.Name); agent.Default {
				preferred = cmp.Or(preferred, agent.Name)
			}
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, preferred) }); i > 0 {
		names = slices.Concat(names[i:i+1], names[:i], names[i+1:])
	}
	return names, err
}

// report is a call's answer, as the flow's log shows it.
func report(value any, err error) string {
	switch value := value.(type) {
	case api.Result:
		if err == nil {
			return fmt.Sprintf("%s (%s) is done: %s", value.ID, value.Agent, api.Line(value.Text, 200))
		}
		return fmt.Sprintf("%s (%s): %v", value.ID, value.Agent, err)
	case api.ShellResult:
		return fmt.Sprintf("exit status %d\n%s", value.Code, value.Output)
	case api.Changes:
		return strings.Join(value.Files, "\n")
	case []string:
		return strings.Join(value, ", ")
	}
	return err.Error()
}
