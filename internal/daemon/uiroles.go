package daemon

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/catalog/format"
	"legate/internal/config"
	"legate/internal/config/document"
)

// withView adapts a function of the caller's catalog to a route.
func withView[In, Out any](s *server, serve func(*catalog.View, In) (Out, error)) http.HandlerFunc {
	return handle(func(_ *http.Request, who identity, body In) (out Out, err error) {
		view, err := s.view(who)
		if err != nil {
			return out, err
		}
		return serve(view, body)
	})
}

type roleRef struct {
	Name string `json:"name"`
	Hash string `json:"hash"`
}

func roleForm(view *catalog.View, role roleRef) (catalog.RoleForm, error) {
	return view.RoleForm(role.Name)
}

func deleteRole(view *catalog.View, role roleRef) (none, error) {
	return none{}, view.DeleteRole(role.Name, role.Hash)
}

func catalogProblems(view *catalog.View, _ none) ([]string, error) {
	return append([]string{}, view.Problems()...), nil
}

// promptPreview is what settings that are not saved yet would add to a prompt.
type promptPreview struct {
	Prompt     string         `json:"prompt"`
	Permission api.Permission `json:"permission,omitempty"`
	Notices    []api.Notice   `json:"notices"`
}

func previewRole(view *catalog.View, edit catalog.RoleEdit) (promptPreview, error) {
	role, err := view.PreviewRole(edit)
	if err != nil {
		return promptPreview{}, err
	}
	prompt, _, notices, err := view.Prompt(role, nil)
	return promptPreview{prompt, role.Permission, append(role.Notices, notices...)}, err
}

type orchestratorForm struct {
	Fields format.Fields `json:"fields"`
	// Overrides holds the fields that the caller's project sets otherwise.
	Overrides format.Fields `json:"overrides"`
	Source    string        `json:"source"`
}

// orchestrator returns the settings that hold where no project overrides them.
func (s *server) orchestrator(_ *http.Request, who identity, _ none) (orchestratorForm, error) {
	everywhere, err := config.Load(s.paths, "")
	here, errHere := config.Load(s.paths, who.Dir)
	if err := cmp.Or(err, errHere); err != nil {
		return orchestratorForm{}, err
	}
	form := orchestratorForm{orchestratorFields(everywhere.Orchestrator), orchestratorFields(here.Orchestrator), s.paths.File()}
	maps.DeleteFunc(form.Overrides, func(key, value string) bool { return form.Fields[key] == value })
	return form, nil
}

var orchestratorLists = []string{"tools_add", "tools_remove", "skills", "skills_inline"}

func orchestratorFields(settings config.Orchestrator) format.Fields {
	fields := format.Fields{"name": settings.Name, "persona_extra": settings.PersonaExtra, "compact_at": ""}
	for i, list := range [][]string{settings.ToolsAdd, settings.ToolsRemove, settings.Skills, settings.SkillsInline} {
		fields[orchestratorLists[i]] = strings.Join(list, ", ")
	}
	if settings.CompactAt != 0 {
		fields["compact_at"] = strconv.Itoa(settings.CompactAt)
	}
	return fields
}

// orchestratorValues returns what to write for the fields, where nil removes a key, and the settings that they give.
func orchestratorValues(typed, before format.Fields) (values map[string]any, settings config.Orchestrator, err error) {
	values = map[string]any{}
	for key, text := range typed {
		number, notNumber := strconv.Atoi(strings.TrimSpace(text))
		switch items := format.Items(text, before[key]); {
		case len(items) == 0:
			values[key] = nil
		case slices.Contains(orchestratorLists, key):
			values[key] = items
		case key == "compact_at" && notNumber == nil:
			values[key] = number
		default:
			values[key] = text
		}
	}
	var node yaml.Node
	if err = node.Encode(values); err == nil {
		err = document.Decode(&node, &settings)
	}
	if fault, ok := errors.AsType[*document.Error](err); ok {
		err = api.Errorf(api.InvalidInput, "%s", fault.Message)
	}
	return values, settings, err
}

func previewOrchestrator(view *catalog.View, edit catalog.FormEdit) (promptPreview, error) {
	fields := format.Fields{}
	maps.Copy(fields, edit.Before)
	maps.Copy(fields, edit.Changes)
	_, settings, err := orchestratorValues(fields, edit.Before)
	if err != nil {
		return promptPreview{}, err
	}
	prompt, notices := view.OrchestratorPrompt(settings)
	return promptPreview{Prompt: strings.TrimSpace(prompt + "\n\n" + settings.PersonaExtra), Notices: notices}, nil
}

// saveOrchestrator writes only the keys that were edited, and removes those that were emptied.
func (s *server) saveOrchestrator(r *http.Request, who identity, edit catalog.FormEdit) (none, error) {
	values, _, err := orchestratorValues(edit.Changes, edit.Before)
	if err != nil {
		return none{}, err
	}
	return none{}, config.Update(s.paths, func() (changes []config.Change, err error) {
		now, err := s.orchestrator(r, who, none{})
		if err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			changes = append(changes, config.Change{Keys: []string{"orchestrator", key}, Value: values[key]})
		}
		return changes, edit.Check(now.Fields, now.Source)
	})
}
