package grant

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/config"
	"legate/internal/store"
)

// Place is where children run: this machine, or the workers.
type Place interface {
	// Prepare adjusts a new child to the place, or refuses one that cannot run there.
	Prepare(context.Context, *Draft) error
	// Find returns the agent with that name or alias, or with no name the place's default.
	Find(ctx context.Context, name string, grant *store.Grant, cfg *config.Config, env []string) (Agent, error)
}

// Agent is an agent as a place has it. The Choice has its default model and effort.
type Agent struct {
	store.Choice
	// Forks is set when it can fork its own conversations, and InHost when it works inside the caller's host.
	Forks, InHost bool
	// CannotSearch is set when it is known to have no web search.
	CannotSearch bool
}

// chooseAgents picks the place, the agent, its model and effort, and the fallbacks behind them.
func (d *Draft) chooseAgents(ctx context.Context) error {
	fallbacks := d.Request.Fallback
	if len(fallbacks) == 0 {
		fallbacks = d.role.Fallback
	}
	if label := strings.TrimSpace(cmp.Or(d.Request.On, d.role.On)); label != "" {
		d.Remote = &store.Remote{Label: label, Movable: len(fallbacks) > 0}
	}
	place := d.builder.Place(&d.Grant)
	if err := place.Prepare(ctx, d); err != nil {
		return err
	}
	find := func(name string) (Agent, error) {
		return place.Find(ctx, cmp.Or(strings.TrimSpace(name), d.Config.DefaultAgent), &d.Grant, d.Config, d.Request.Env)
	}
	first, err := find(cmp.Or(d.Request.Agent, d.preferred().Agent))
	if err != nil {
		return err
	}
	preferred := first
	if name := d.preferred().Agent; name != "" && d.Request.Agent != "" {
		preferred, _ = find(name) // if it is missing, it is not the first
	}
	d.fitRole(first)
	d.Choices = []store.Choice{first.Choice}
	d.chooseModel(&d.Choices[0], preferred.Agent == first.Agent)
	d.Bindings = []store.Binding{{Choice: d.Choices[0]}}
	if d.Fork != nil && !d.forksNatively(first) {
		d.Fork.Conversation = ""
	}
	// A missing fallback is refused if the call names it, and passed over if the role does.
	for _, name := range fallbacks {
		switch agent, err := find(name); {
		case err != nil && len(d.Request.Fallback) > 0:
			return err
		case err != nil:
			d.note(api.NoticeNotApplied, "the role's fallback %s is left out: %v", name, err)
		case !slices.ContainsFunc(d.Choices, func(c store.Choice) bool { return c.Agent == agent.Agent }):
			d.Choices = append(d.Choices, agent.Choice)
		}
	}
	return nil
}

// fitRole settles the parts of a role that depend on its agent or its caller.
func (d *Draft) fitRole(agent Agent) {
	if agent.InHost { // It has its host's MCP servers too, and the host says which are missing.
		d.Notices = slices.DeleteFunc(d.Notices, catalog.AboutUndeclaredServers)
	}
	if agent.CannotSearch && d.role.Level == "built-in" && !d.role.NeedsSearch && slices.Contains(d.Tools.Allow, api.ToolWebSearch) {
		// The user did not ask for the tool, so its lack is no unmet request.
		d.Tools.Allow = slices.DeleteFunc(slices.Clone(d.Tools.Allow), func(tool string) bool { return tool == api.ToolWebSearch })
	}
	if d.role.ForkParent && d.Fork == nil && d.Request.Guest == nil {
		d.note(api.NoticeNotApplied, "the role %s starts from its caller's conversation, which only DeepSeek Harness can give: put the context in the task", d.Role)
	}
}

// Move returns a child's choice with the parts that wanted names, or nil if it
// names none. Another agent starts from its own model and effort.
func Move(ctx context.Context, place Place, c *store.Child, wanted store.Choice, cfg *config.Config, env []string) (*store.Choice, error) {
	if wanted == (store.Choice{}) {
		return nil, nil
	}
	choice := c.Binding().Choice
	if name := strings.TrimSpace(wanted.Agent); name != "" {
		agent, err := place.Find(ctx, name, &c.Grant, cfg, env)
		if err != nil {
			return nil, err
		}
		if agent.Agent != choice.Agent {
			choice = agent.Choice
		}
	}
	choice.Model = cmp.Or(strings.TrimSpace(wanted.Model), choice.Model)
	choice.Effort = cmp.Or(strings.ToLower(strings.TrimSpace(wanted.Effort)), choice.Effort)
	return &choice, nil
}

// preferred is what the role, or else the forked child, would run on.
func (d *Draft) preferred() store.Choice {
	own := store.Choice{Agent: d.role.Agent, Model: d.role.Model, Effort: d.role.Effort}
	if d.Request.Source == nil {
		return own
	}
	forked := d.Request.Source.Binding().Choice
	switch {
	case d.Request.Source.Role == d.Role:
		return forked
	case own.Agent != "":
		return own
	}
	return store.Choice{Agent: forked.Agent, Model: cmp.Or(own.Model, forked.Model), Effort: cmp.Or(own.Effort, forked.Effort)}
}

// chooseModel puts the call's model and effort, or else the preferred ones, over
// the agent's defaults. A model is for one agent, so another drops it.
func (d *Draft) chooseModel(choice *store.Choice, isPreferred bool) {
	preferred := d.preferred()
	if preferred.Agent != "" && !isPreferred {
		if preferred.Model != "" && d.Request.Model == "" {
			d.note(api.NoticeModelDropped, "the model %s is for %s, so %s runs its own default", preferred.Model, preferred.Agent, choice.Agent)
		}
		preferred.Model, preferred.Effort = "", d.role.Effort
	}
	choice.Model = cmp.Or(strings.TrimSpace(d.Request.Model), preferred.Model, choice.Model)
	choice.Effort = strings.ToLower(cmp.Or(strings.TrimSpace(d.Request.Effort), preferred.Effort, choice.Effort))
}
