package format

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"legate/internal/api"
	"legate/internal/config/document"
)

// delegation marks a product's tool for starting subagents.
const delegation = "(delegation)"

// standardName maps a product's tool to legate's. The name is empty for a known
// tool that no list controls, such as a to-do list. A group's is several names with spaces between.
func standardName(tool string) (name string, known bool) {
	switch document.Fold(tool) {
	case "read", "readfile", "readmanyfiles", "readimage", "view", "viewimage", "notebookread", "readfiles", "readmediafile":
		return api.ToolRead, true
	case "glob", "ls", "list", "listdir", "listdirectory", "findfiles", "find", "listfiles", "filesearch":
		return api.ToolGlob, true
	case "grep", "grepsearch", "grepfiles", "searchfilecontent", "rg", "searchfiles", "searchcodebase", "textsearch":
		return api.ToolGrep, true
	case "bash", "shell", "runshellcommand", "shellcommand", "execcommand", "powershell",
		"execute", "executecommand", "runcommands", "runinterminal":
		return api.ToolBash, true
	case "write", "writefile", "create", "createfile", "writetofile":
		return api.ToolWrite, true
	case "edit", "multiedit", "notebookedit", "replace", "patch", "applypatch", "editfile", "strreplaceeditor",
		"strreplacefile", "replaceinfile":
		return api.ToolEdit, true
	case "websearch", "googlewebsearch", "searchweb":
		return api.ToolWebSearch, true
	case "webfetch", "fetch", "fetchurl", "fetchwebcontent", "readwebpage":
		return api.ToolWebFetch, true
	case "skill", "activateskill", "skills", "useskill":
		return api.ToolSkill, true
	case "search", "codebase":
		return api.ToolGlob + " " + api.ToolGrep, true
	case "readonly":
		return api.ToolRead + " " + api.ToolGlob + " " + api.ToolGrep, true
	case "editor", "editfiles":
		return api.ToolEdit + " " + api.ToolWrite, true
	case "web":
		return api.ToolWebSearch + " " + api.ToolWebFetch, true
	case "customagent", "runsubagent", "task", "agent", "subagent", "subagentfork", "delegate", "spawnagent":
		return delegation, true
	case "todowrite", "todoread", "writetodos", "updateplan", "taskcreate", "taskget", "tasklist", "taskupdate", "taskoutput", "taskstop",
		"bashoutput", "killshell", "killbash", "joblist", "joboutput", "jobkill", "askuserquestion", "askuser", "question",
		"getgoal", "creategoal", "updategoal", "enterplanmode", "exitplanmode", "toolsearch", "externaldirectory", "doomloop",
		"todo", "todos", "settodolist", "askquestion", "askfollowupquestion", "attemptcompletion":
		return "", true
	}
	return "", false
}

// mcpName rewrites each product's name for an MCP server's tool as mcp__SERVER__TOOL.
func mcpName(tool string) (string, bool) {
	separator := "__"
	switch lower := strings.ToLower(tool); {
	case strings.Count(tool, "/") == 1:
		separator = "/"
	case strings.HasPrefix(lower, "mcp__"):
		tool = tool[len("mcp__"):]
	case strings.HasPrefix(lower, "mcp_"):
		tool, separator = tool[len("mcp_"):], "_"
	case strings.HasSuffix(tool, "_*"):
		separator = "_"
	case !strings.Contains(tool, "__"):
		return "", false
	}
	server, name, _ := strings.Cut(tool, separator)
	if name = strings.TrimPrefix(name, "_"); name == "" {
		name = "*"
	}
	return "mcp__" + server + "__" + name, server != ""
}

// resolve returns legate's names for one entry of a list.
func resolve(tool string) (names []string, known bool) {
	if name, known := standardName(tool); known {
		return strings.Fields(name), true
	}
	// VS Code puts a group before its own tools, as in edit/editFiles.
	if group, member, ok := strings.Cut(tool, "/"); ok && slices.Contains([]string{"read", "edit", "search", "execute", "web", "agent"}, group) {
		if member == "*" {
			member = group
		}
		name, known := standardName(member)
		return strings.Fields(name), known
	}
	switch document.Fold(tool) {
	case "*", "all", "alltools", "inherit":
		return []string{"*"}, true
	}
	if !isWord(tool) || len(tool) > 200 || strings.ContainsAny(tool, `,{}\"'`) || !doublestar.ValidatePattern(tool) {
		return nil, false
	}
	for _, name := range api.StandardTools {
		if doublestar.MatchUnvalidated(document.Fold(tool), document.Fold(name)) {
			names = append(names, name)
		}
	}
	if name, isMCP := mcpName(tool); isMCP && names == nil {
		names = []string{name}
	}
	return names, names != nil
}
