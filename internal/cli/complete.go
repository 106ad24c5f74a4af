package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"legate/internal/api"
	"legate/internal/hosts"
)

// A completion that fails offers nothing: the command itself will say why.

func (a *app) completeChildren(cmd *cobra.Command, given []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	status, _ := a.client.Status(cmd.Context(), api.StatusRequest{All: true})
	var offers []cobra.Completion
	for _, child := range status.Children {
		for _, id := range []string{child.Name, child.ID} {
			if id != "" && !slices.Contains(given, id) {
				offers = append(offers, offer(id, string(child.State)+": "+child.Title))
			}
		}
	}
	return append(offers, offer("last", "this folder's latest child")), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// completeFirstChild is for commands that take one ID, before any other argument.
func (a *app) completeFirstChild(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(given) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.completeChildren(cmd, given, typed)
}

func completeHost(_ *cobra.Command, given []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(given) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return hosts.Names(), cobra.ShellCompDirectiveNoFileComp
}

// completeFlags gives the flags that several commands share their completions.
func (a *app) completeFlags(cmd *cobra.Command) {
	agents := completeWith(func() (offers []cobra.Completion) {
		all, _ := a.client.Agents(cmd.Context())
		for _, agent := range all {
			if agent.Available {
				offers = append(offers, offer(agent.Name, agent.Path))
			}
		}
		return offers
	})
	roles := completeWith(func() (offers []cobra.Completion) {
		all, _ := a.client.Roles(cmd.Context(), "")
		for _, role := range all {
			offers = append(offers, offer(role.Name, role.Description))
		}
		return offers
	})
	skills := completeWith(func() (offers []cobra.Completion) {
		all, _ := a.client.Skills(cmd.Context(), "")
		for _, skill := range all {
			offers = append(offers, offer(skill.Name, skill.Description))
		}
		return offers
	})
	flows := func(*cobra.Command, []string, string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
		all, _ := a.client.Flows(cmd.Context(), "")
		for _, flow := range all {
			offers = append(offers, offer(flow.Name, flow.Description))
		}
		return offers, cobra.ShellCompDirectiveDefault // A file will do too.
	}
	levels := completeWith(func() []cobra.Completion {
		return []cobra.Completion{string(api.ReadOnly), string(api.Workspace), string(api.Full)}
	})
	for flag, complete := range map[string]cobra.CompletionFunc{
		"agent": agents, "fallback": agents, "prefer": agents,
		"role": roles, "skill": skills, "flow": flows, "permission": levels, "fork": a.completeChildren, "in": a.completeChildren,
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // It fails for a flag that the command lacks.
	}
	_ = cmd.MarkFlagDirname("cwd")
}

func completeWith(list func() []cobra.Completion) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return list(), cobra.ShellCompDirectiveNoFileComp
	}
}

func offer(word, description string) cobra.Completion {
	return cobra.CompletionWithDesc(api.Line(word, 200), api.Line(description, 60))
}
