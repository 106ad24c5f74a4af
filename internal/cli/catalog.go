package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/config"
)

// catalogCommand is how a command lists and shows one kind of catalog item. These
// commands read the files themselves, so they start no daemon.
type catalogCommand[T any] struct {
	one    func(*catalog.View, string) (T, error)
	search func(*catalog.View, string) []T
	header []string
	// row ends with the description.
	row   func(T) []string
	facts func(T) (rows [][]string, text string)
}

func rolesCommand(a *app) *cobra.Command {
	return catalogCommand[api.Role]{
		one: (*catalog.View).Role, search: (*catalog.View).Roles, facts: roleFacts,
		header: []string{"ROLE", "PERMISSION", "FROM", "DESCRIPTION"},
		row: func(role api.Role) []string {
			return []string{role.Name, string(role.Permission), cmp.Or(role.Pack, role.Level), role.Description}
		},
	}.command(a, &cobra.Command{
		Use:   "roles [NAME | WORDS...]",
		Short: "List or search the roles, or show one",
		Long: `List the roles that this folder sees: its project's, yours, the packs' and the
built-in ones. With a role's name, show it whole. With other words, list the
roles that match, the best first. Files that cannot be read are named on stderr.`,
		Example: "  legate roles\n  legate roles security review\n  legate roles ecc:planner",
	})
}

func skillsCommand(a *app) *cobra.Command {
	return catalogCommand[api.Skill]{
		one: (*catalog.View).Skill, search: (*catalog.View).Skills,
		header: []string{"SKILL", "FROM", "DESCRIPTION"},
		row: func(skill api.Skill) []string {
			return []string{skill.Name, cmp.Or(skill.Pack, skill.Level), skill.Description}
		},
		facts: func(skill api.Skill) ([][]string, string) {
			return append([][]string{{"name", skill.Name}, {"description", skill.Description}}, originFacts(skill.Origin)...), skill.Body
		},
	}.command(a, &cobra.Command{
		Use:   "skills [NAME | WORDS...]",
		Short: "List or search the skills, or show one",
		Long: `List the skills that this folder sees: its project's, yours and the packs'. With
a skill's name, show it whole. With other words, list the skills that match, the
best first. Files that cannot be read are named on stderr.`,
		Example: "  legate skills\n  legate skills database migration\n  legate run --skill tdd-workflow \"Add a parser for dates\"",
	})
}

func (s catalogCommand[T]) command(a *app, cmd *cobra.Command) *cobra.Command {
	onlySearch := cmd.Flags().BoolP("search", "s", false, "search even if the words are a name")
	cmd.Args = cobra.ArbitraryArgs
	cmd.ValidArgsFunction = completeWith(func() (offers []cobra.Completion) {
		if view, err := a.catalogView(); err == nil {
			for _, item := range s.search(view, "") {
				row := s.row(item)
				offers = append(offers, offer(row[0], row[len(row)-1]))
			}
		}
		return offers
	})
	cmd.RunE = func(_ *cobra.Command, words []string) error {
		view, err := a.catalogView()
		if err != nil {
			return err
		}
		var notFound error
		if len(words) == 1 && !*onlySearch {
			var item T
			if item, notFound = s.one(view, words[0]); notFound == nil {
				return a.report(item, func() { s.show(a, item) })
			}
		}
		items := s.search(view, strings.Join(words, " "))
		// Text with a colon or a slash was meant as a name, not as words.
		if notFound != nil && !strings.Contains(words[0], " ") && (len(items) == 0 || strings.ContainsAny(words[0], ":/@")) {
			return notFound
		}
		for _, problem := range view.Problems() {
			a.notef("skipped %s", problem)
		}
		return a.report(items, func() {
			if notFound != nil && len(items) > 0 {
				a.notef("Nothing is named %q. These match it:", words[0])
			}
			s.list(a, items)
		})
	}
	return cmd
}

func (a *app) catalogView() (*catalog.View, error) {
	cfg, err := config.Load(a.paths, a.dir)
	if err != nil {
		return nil, err
	}
	return catalog.New(a.paths).In(a.dir, cfg).WithEnv(os.Environ()), nil
}

// list cuts the descriptions to fit a terminal.
func (s catalogCommand[T]) list(a *app, items []T) {
	if len(items) == 0 {
		a.notef("No %ss found.", strings.ToLower(s.header[0]))
		return
	}
	rows, last := [][]string{slices.Clone(s.header)}, len(s.header)-1
	for _, item := range items {
		rows = append(rows, s.row(item))
	}
	room := 160
	if width, _, err := term.GetSize(int(a.stdout.Fd())); err == nil {
		room = width - 1
		for column := range last {
			room -= 2 + len(slices.MaxFunc(rows, func(x, y []string) int { return len(x[column]) - len(y[column]) })[column])
		}
	}
	for _, row := range rows {
		row[last] = api.Line(row[last], max(room, 30))
	}
	a.table(rows)
}

func (s catalogCommand[T]) show(a *app, item T) {
	rows, text := s.facts(item)
	a.table(slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	if text != "" {
		a.printf("\n%s\n", text)
	}
}

func roleFacts(role api.Role) ([][]string, string) {
	tools, budget := "all", ""
	if role.Tools != nil {
		tools = cmp.Or(strings.Join(role.Tools, ", "), "none")
	}
	if role.MaxTokens > 0 {
		budget = fmt.Sprint(role.MaxTokens)
	}
	rows := append([][]string{
		{"name", role.Name}, {"description", role.Description}, {"permission", string(role.Permission)},
		{"tools", tools}, {"denied_tools", strings.Join(role.DeniedTools, ", ")}, {"delegate", fmt.Sprint(role.Delegate)},
		{"agent", role.Agent}, {"model", role.Model}, {"effort", role.Effort}, {"fallback", strings.Join(role.Fallback, ", ")},
		{"skills", strings.Join(role.Skills, ", ")}, {"skills_inline", strings.Join(role.SkillsInline, ", ")},
		{"max_tokens", budget}, {"check", role.Check}, {"on", role.On},
	}, originFacts(role.Origin)...)
	for _, notice := range role.Notices {
		rows = append(rows, []string{"notice", notice.Message})
	}
	return rows, role.Persona
}

func originFacts(origin api.Origin) [][]string {
	return [][]string{
		{"from", strings.TrimSpace(origin.Level + " " + origin.Pack)}, {"source", origin.Source},
		{"hash", origin.Hash}, {"shadows", strings.Join(origin.Shadows, ", ")},
	}
}
