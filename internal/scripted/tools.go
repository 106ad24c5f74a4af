package scripted

import (
	"slices"
	"strings"
)

// Read phrases "read this file" in the tools on offer, with the shell as a last resort.
func (r *Request) Read(path string) Call {
	if name, ok := r.firstOffered("Read", "read_file", "read"); ok || !r.hasCodexShell() {
		return r.call(name, object{r.pathKey(name): path})
	}
	return r.Shell("cat '" + strings.ReplaceAll(path, "'", `'\''`) + "'")
}

// Write phrases "write this file" in the tools on offer. Codex ends the text
// with a newline, and most agents will only replace a file that they have read.
func (r *Request) Write(path, text string) Call {
	if _, ok := r.offers["apply_patch"].Properties["patchText"]; ok { // OpenCode's, for GPT models
		return Call{Name: "apply_patch", Args: object{"patchText": addFile(path, text)}}
	}
	if name, ok := r.firstOffered("Write", "write_file", "write"); ok || !r.hasCodexShell() {
		return r.call(name, object{r.pathKey(name): path, "content": text})
	}
	return r.Shell("apply_patch <<'EOF'\n" + addFile(path, text) + "\nEOF")
}

func addFile(path, text string) string {
	added := "+" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n+")
	return "*** Begin Patch\n*** Add File: " + path + "\n" + added + "\n*** End Patch"
}

// Shell phrases "run this command" in the tools on offer.
func (r *Request) Shell(command string) Call {
	if r.Offers("run_commands") { // Cline's
		return Call{Name: "run_commands", Args: object{"commands": []string{command}}}
	}
	name, offered := r.firstOffered("Bash", "run_shell_command", "bash", codexShell)
	if name == codexShell {
		// Without a long yield, Codex hands back a command that is still running.
		args := object{"cmd": command, "yield_time_ms": 30000}
		if !offered && r.offers[codexScript].custom {
			return Call{Name: codexScript, Args: "text((await tools." + codexShell + "(" + encode(args) + ")).output)"}
		}
		return r.call(name, args)
	}
	return r.call(name, object{"command": command})
}

// MCP phrases a call to a tool of an MCP server, under the agent's name for it.
func (r *Request) MCP(server, tool string, args any) Call {
	full := "mcp__" + server + "__" + tool
	name, offered := r.firstOffered(full, "mcp_"+server+"_"+tool, server+"-"+tool, server+"__"+tool, server+"_"+tool)
	switch {
	case !offered && r.offers[codexScript].custom:
		return Call{Name: codexScript, Args: "for (const part of (await tools." + full + "(" + encode(args) + ")).content) text(part.text)"}
	case !offered && r.Offers("tool_call"): // Qwen Code's
		return Call{Name: "tool_call", Args: object{"name": full, "arguments": args}}
	case !offered && r.Protocol != Anthropic && r.Protocol != Gemini:
		name = server + "_" + tool
	}
	return Call{Name: name, Args: args}
}

// Codex's shell, and the tool through which its current models call it, from JavaScript.
const (
	codexShell  = "exec_command"
	codexScript = "exec"
)

func (r *Request) hasCodexShell() bool {
	return r.Offers(codexShell) || strings.Contains(r.offers[codexScript].description, "### `"+codexShell)
}

// firstOffered picks among the names that agents give one tool: those of Claude
// Code, Gemini CLI and OpenCode come first. If none is on offer it returns the
// one usual for the protocol, so that a test can see the agent refuse it.
func (r *Request) firstOffered(names ...string) (name string, offered bool) {
	if i := slices.IndexFunc(names, r.Offers); i >= 0 {
		return names[i], true
	}
	usual := slices.Index([]Protocol{Anthropic, Gemini, Chat, Responses}, r.Protocol)
	return names[min(usual, len(names)-1)], false
}

func (r *Request) pathKey(tool string) string {
	for _, key := range []string{"filePath", "path"} {
		if _, ok := r.offers[tool].Properties[key]; ok {
			return key
		}
	}
	return "file_path"
}

// call adds the description that some agents require with each call.
func (r *Request) call(name string, args object) Call {
	if slices.Contains(r.offers[name].Required, "description") {
		args["description"] = "A scripted step"
	}
	return Call{Name: name, Args: args}
}
