package mcp

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
)

const (
	// maxMatches bounds each kind of match, and maxSummary its description.
	maxMatches = 12
	maxSummary = 160
)

// match is one line of a search.
type match struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Permission  api.Permission `json:"permission,omitempty"`
}

// matches is the structured result of a search. More counts what was left out.
type matches struct {
	Agents []match `json:"agents"`
	Roles  []match `json:"roles"`
	Skills []match `json:"skills"`
	Flows  []match `json:"flows,omitempty"`
	More   int     `json:"more,omitempty"`
}

func (s *Server) catalog(ctx context.Context, c *call) (*sdk.CallToolResult, error) {
	agents, err := c.client.Agents(ctx)
	if err != nil {
		return nil, err
	}
	if name := c.args.word("name"); name != "" {
		return lookUp(ctx, c, name, agents)
	}
	return search(ctx, c, c.args.word("query"), agents)
}

func search(ctx context.Context, c *call, query string, agents []api.AgentInfo) (*sdk.CallToolResult, error) {
	roles, err := c.client.Roles(ctx, queryFor("role", query))
	if err != nil {
		return nil, err
	}
	skills, err := c.client.Skills(ctx, queryFor("skill", query))
	if err != nil {
		return nil, err
	}
	var flows []api.Flow
	if query == "" || queryFor("agent", query) != "" { // Most flows' descriptions have the word.
		flows, _ = c.client.Flows(ctx, queryFor("flow", query)) // An older daemon has none.
	}
	if queryFor("role", query) == "" {
		// With nothing to rank by, a pack's many roles must not crowd out the rest.
		slices.SortStableFunc(roles, func(a, b api.Role) int { return cmp.Compare(a.Pack, b.Pack) })
	}
	found := matches{Agents: []match{}, Roles: []match{}, Skills: []match{}}
	for _, agent := range agents {
		if agentMatches(agent, query) {
			found.add(&found.Agents, match{Name: agent.Name, Description: describeAgent(agent)})
		}
	}
	for _, role := range roles {
		found.add(&found.Roles, match{role.Name, role.Description, role.Permission})
	}
	for _, skill := range skills {
		found.add(&found.Skills, match{Name: skill.Name, Description: skill.Description})
	}
	for _, flow := range flows {
		found.add(&found.Flows, match{Name: flow.Name, Description: flow.Description})
	}
	return reply(found.String(), found), nil
}

// queryFor takes the name of a kind, such as "roles", to ask for all of that kind.
func queryFor(kind, query string) string {
	if strings.TrimSuffix(strings.ToLower(query), "s") == kind {
		return ""
	}
	return query
}

// agentMatches offers the available agents, and a missing one only to explain its absence.
func agentMatches(agent api.AgentInfo, query string) bool {
	if query == "" {
		return agent.Available
	}
	return slices.ContainsFunc(strings.Fields(strings.ToLower(query)), func(word string) bool {
		return word == strings.ToLower(agent.Name) || word == agent.Type || agent.Available && (word == "agent" || word == "agents")
	})
}

func (m *matches) add(list *[]match, one match) {
	if len(*list) == maxMatches {
		m.More++
		return
	}
	one.Description = api.Line(one.Description, maxSummary)
	*list = append(*list, one)
}

func (m matches) String() string {
	var text lines
	for _, one := range m.Agents {
		text = append(text, fmt.Sprintf("agent %s: %s", one.Name, one.Description))
	}
	for _, one := range m.Roles {
		text = append(text, fmt.Sprintf("role %s (%s): %s", one.Name, one.Permission, one.Description))
	}
	for _, one := range m.Skills {
		text = append(text, fmt.Sprintf("skill %s: %s", one.Name, one.Description))
	}
	for _, one := range m.Flows {
		text = append(text, fmt.Sprintf("flow %s: %s", one.Name, one.Description))
	}
	if m.More > 0 {
		text = append(text, fmt.Sprintf("%d more: narrow the query.", m.More))
	}
	return cmp.Or(text.String(), "Nothing matches. Try other words, or no query.")
}

func describeAgent(agent api.AgentInfo) string {
	facts := []string{"available"}
	if !agent.Available {
		facts[0] = "unavailable: " + agent.Problem
	}
	if agent.Default {
		facts = append(facts, "the default")
	}
	if !agent.LimitedUntil.IsZero() {
		facts = append(facts, "rate limited until "+agent.LimitedUntil.Format("Jan 2 15:04 MST"))
	}
	if agent.Machine != "" {
		facts = append(facts, "on "+strings.Join(append([]string{agent.Machine}, agent.Labels...), ", "))
	}
	if len(agent.Efforts) > 0 {
		facts = append(facts, "efforts "+strings.Join(agent.Efforts, ", "))
	}
	if len(agent.Models) > 0 {
		facts = append(facts, "models "+strings.Join(firstItems(agent.Models), ", "))
	}
	return strings.Join(facts, "; ")
}

// lookUp returns everything of that name: a role and a skill may share one.
func lookUp(ctx context.Context, c *call, name string, agents []api.AgentInfo) (*sdk.CallToolResult, error) {
	found := map[string]any{}
	var texts []string
	if i := slices.IndexFunc(agents, func(a api.AgentInfo) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
		found["agent"], texts = agents[i], append(texts, "agent "+agents[i].Name+": "+describeAgent(agents[i]))
	}
	role, roleErr := c.client.Role(ctx, name)
	if roleErr == nil {
		found["role"], texts = role, append(texts, describeRole(role))
	}
	skill, skillErr := c.client.Skill(ctx, name)
	if skillErr == nil {
		found["skill"], texts = skill, append(texts, describeSkill(skill))
	}
	if flow, err := c.client.Flow(ctx, name); err == nil {
		flow.Script = "" // Its usage says all that a caller needs.
		found["flow"], texts = flow, append(texts, fmt.Sprintf("flow %s: %s\n%s", flow.Name, flow.Description, flow.Usage))
	}
	switch {
	case len(found) > 0:
		return reply(strings.Join(texts, "\n\n"), found), nil
	case api.Is(roleErr, api.RoleNotFound):
		return nil, api.Errorf(api.RoleNotFound, "no agent, role or skill is named %q%s: search with query",
			api.Line(name, 100), api.Suggest(name, everyName(ctx, c, agents)))
	}
	return nil, roleErr
}

// everyName is for suggestions, so a list that cannot be had is left out.
func everyName(ctx context.Context, c *call, agents []api.AgentInfo) []string {
	var names []string
	for _, agent := range agents {
		names = append(names, agent.Name)
	}
	roles, _ := c.client.Roles(ctx, "")
	for _, role := range roles {
		names = append(names, role.Name)
	}
	skills, _ := c.client.Skills(ctx, "")
	for _, skill := range skills {
		names = append(names, skill.Name)
	}
	return names
}

func describeRole(role api.Role) string {
	text := lines{fmt.Sprintf("role %s (%s): %s", role.Name, role.Permission, role.Description)}
	text.add("agent", role.Agent)
	text.add("model", role.Model)
	text.add("effort", role.Effort)
	text.add("tools", strings.Join(role.Tools, ", "))
	text.add("denied tools", strings.Join(role.DeniedTools, ", "))
	text.add("skills", strings.Join(slices.Concat(role.Skills, role.SkillsInline), ", "))
	text.add("fallback", strings.Join(role.Fallback, ", "))
	return append(text, "", role.Persona).String()
}

func describeSkill(skill api.Skill) string {
	text := lines{fmt.Sprintf("skill %s: %s", skill.Name, skill.Description)}
	if skill.Source != "" {
		text.add("its files are in", filepath.Dir(skill.Source))
	}
	return append(text, "", skill.Body).String()
}
