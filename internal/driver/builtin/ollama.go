package builtin

import (
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"legate/internal/api"
)

const (
	// ollamaWindow is Ollama's default on a machine with less than 24 GiB of video memory.
	ollamaWindow = 4096
	// workableWindow leaves room for the tools, the instructions and a few files.
	workableWindow = 16 << 10
)

// isOllama goes by Ollama's port, or the owner that it lists for a public model.
func (a *agent) isOllama(entry gjson.Result) bool {
	return entry.Get("owned_by").Str == "library" || strings.HasSuffix(a.endpoint.BaseURL, ":11434/v1")
}

// loadedWindow returns the window in which Ollama runs a model, or zero if it has
// not loaded it. The server sets that window, and cuts a longer prompt without an error.
func (a *agent) loadedWindow(ctx context.Context, model string) int {
	root := a.endpoint
	root.BaseURL = strings.TrimSuffix(root.BaseURL, "/v1")
	for _, loaded := range a.get(ctx, root, "/api/ps").Get("models").Array() {
		if loaded.Get("name").Str == model {
			return int(loaded.Get("context_length").Int())
		}
	}
	return 0
}

func (a *agent) ollamaNotices(f facts) []api.Notice {
	const fix = "set OLLAMA_CONTEXT_LENGTH for the server"
	switch {
	case !f.ollama:
	case f.window == 0:
		return []api.Notice{api.Noticef(api.NoticeAgent,
			"Ollama has not loaded this model, so its window is unknown. It may cut prompts at %d tokens without an error, unless you %s", ollamaWindow, fix)}
	case f.window < max(a.config.ContextWindow, workableWindow):
		return []api.Notice{api.Noticef(api.NoticeAgent, "Ollama runs this model in a window of %d tokens, so the conversation is compacted to fit: for more, %s", f.window, fix)}
	}
	return nil
}
