package builtin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver/stdio"
)

const (
	// A provider that takes longer than askTimeout to describe its models cannot say.
	askTimeout = 5 * time.Second
	// factsLifetime is how long its answer is used.
	factsLifetime = 5 * time.Minute
	maxList       = 32 << 20
)

// The efforts that each maker's protocol has words for.
var (
	openAIEfforts    = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	anthropicEfforts = []string{"low", "medium", "high", "xhigh", "max"}
)

// facts are what a provider says of a model. A size is zero if it does not say.
type facts struct {
	window, maxOutput int
	efforts           []string
	adaptiveThinking  bool
	ollama            bool
	learned           time.Time
}

// known holds facts by endpoint and model. A refusal is never kept, so a model that was just pulled is found.
var known sync.Map

// describe refuses a model that the provider is sure not to have.
func (a *agent) describe(ctx context.Context, model string) (facts, error) {
	key := fmt.Sprintf("%q %q", a.endpoint, model)
	if kept, ok := known.Load(key); ok && time.Since(kept.(facts).learned) < factsLifetime {
		return kept.(facts), nil
	}
	entry, err := a.find(ctx, model)
	if err != nil {
		return facts{}, err
	}
	f := readFacts(entry, a.endpoint.API)
	if f.ollama = a.isOllama(entry); f.ollama {
		f.window = a.loadedWindow(ctx, entry.Get("id").Str) // It changes when the model is loaded, so it is not kept.
	} else if ctx.Err() == nil {
		known.Store(key, f)
	}
	return f, nil
}

// find returns the provider's entry for a model, which is empty if it lists none at all.
func (a *agent) find(ctx context.Context, model string) (gjson.Result, error) {
	entries := a.list(ctx)
	names := stdio.Strings(entries.Get("#.id"))
	offer := "it offers " + api.Line(strings.Join(names, ", "), 300)
	if model == "" {
		problem := "agent " + a.name + " has no default model: name one, or set agents." + a.name + ".model in config.yaml"
		if len(names) > 0 {
			problem += "; " + offer
		}
		return gjson.Result{}, api.Errorf(api.ModelNotFound, "%s", problem)
	}
	// Ollama lists a bare name with the tag "latest", and OpenRouter lists no routing suffixes.
	base, _, _ := strings.Cut(model, ":")
	for _, name := range []string{model, model + ":latest", base} {
		if i := slices.IndexFunc(entries.Array(), func(entry gjson.Result) bool { return entry.Get("id").Str == name }); i >= 0 {
			return entries.Array()[i], nil
		}
	}
	if len(names) == 0 {
		return gjson.Result{}, nil
	}
	// An alias or a retired model is not listed, but can be asked for.
	switch entry := a.get(ctx, a.endpoint, a.modelsPath()+"/"+url.PathEscape(model)); {
	case entry.Get("lifecycle").Str == "retired":
		return gjson.Result{}, api.Errorf(api.ModelNotFound, "%s has retired the model %q: %s", a.name, api.Line(model, 100), offer)
	case entry.Get("id").Str != "":
		return entry, nil
	}
	return gjson.Result{}, api.Errorf(api.ModelNotFound, "%s has no model %q%s", a.name, api.Line(model, 100), cmp.Or(api.Suggest(model, names), ": "+offer))
}

// list returns the provider's entries, and is empty if it gives none.
func (a *agent) list(ctx context.Context) gjson.Result {
	path := a.modelsPath()
	if a.endpoint.API == Messages {
		path += "?limit=1000"
	}
	return a.get(ctx, a.endpoint, path).Get("data")
}

func (a *agent) modelsPath() string {
	if a.endpoint.API == Messages {
		return "/v1/models"
	}
	return "/models"
}

// get is empty if the request fails: the first turn will report why.
func (a *agent) get(ctx context.Context, from Endpoint, path string) gjson.Result {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	transport := NewTransport(a.env) // The caller's proxy, not the daemon's.
	transport.DisableKeepAlives = true
	response, err := Route{Via: transport, MaxAnswer: maxList}.Do(ctx, from, http.MethodGet, path, nil)
	if err != nil {
		return gjson.Result{}
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return gjson.Result{}
	}
	return gjson.ParseBytes(body)
}

func readFacts(entry gjson.Result, protocol API) facts {
	f := facts{
		maxOutput:        int(entry.Get("max_tokens").Int()),
		adaptiveThinking: entry.Get("capabilities.thinking.types.adaptive.supported").Bool(),
		efforts:          openAIEfforts,
		learned:          time.Now(),
	}
	// The names of DeepSeek, Anthropic, OpenRouter, vLLM and llama.cpp.
	for _, field := range []string{"context_window", "max_input_tokens", "context_length", "max_model_len", "meta.n_ctx"} {
		f.window = cmp.Or(f.window, int(entry.Get(field).Int()))
	}
	if protocol == Messages {
		f.efforts = anthropicEfforts
	}
	if levels := entry.Get("effort.supported_levels"); levels.IsArray() {
		f.efforts = stdio.Strings(levels)
	} else if levels := entry.Get("capabilities.effort"); levels.IsObject() {
		f.efforts = slices.DeleteFunc(slices.Clone(anthropicEfforts), func(level string) bool { return !levels.Get(level + ".supported").Bool() })
	}
	return f
}
