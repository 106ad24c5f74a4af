// Package opencode is the ACP preset of OpenCode, and of its fork Kilo.
package opencode

import (
	"cmp"
	"crypto/rand"
	"strconv"
	"strings"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/acp"
	"legate/internal/driver/stdio"
)

// New returns the driver of OpenCode or Kilo.
func New(program stdio.Program) driver.Driver {
	return acp.New(acp.Preset{
		Program:       program,
		Traits:        driver.Traits{Fork: true, Images: true, WebSearch: true, SelfEnforced: true},
		Check:         func(spec driver.Spec) ([]api.Notice, error) { return unapplied(program.Name, spec), nil },
		Prepare:       func(spec driver.Spec) (acp.Launch, error) { return prepare(program, spec) },
		MaxMessage:    stdio.MaxInline,
		LateArguments: true, CommandMarks: "/", TryServers: true,
		LoggedRetry: loggedRetry,
	})
}

func prepare(program stdio.Program, spec driver.Spec) (acp.Launch, error) {
	prefix := strings.ToUpper(program.Product.Name) + "_"
	configVariable := prefix + "CONFIG_CONTENT" // It outranks the config files.
	config, err := configure(configVariable, program.Getenv(configVariable), spec)
	if err != nil {
		return acp.Launch{}, err
	}
	launch := acp.Launch{
		Args: []string{"--print-logs", "--log-level", "ERROR"},
		// It serves HTTP on loopback for its own use, where without a password any local program could direct it.
		Env: []string{configVariable + "=" + config, prefix + "DISABLE_AUTOUPDATE=1", prefix + "SERVER_PASSWORD=" + rand.Text()},
		// A loaded session returns in its old mode, which for a fork is its source's.
		Mode: mode, Persona: true,
		ToolName: func(call stdio.Message) string {
			title := call.Get("title").Str // It is the tool's name while the call is pending.
			return cmp.Or(standardNames[title], stdio.ServerTool(spec.MCPServers, "", "_", title))
		},
	}
	if spec.Tools.Allow != nil && spec.Tools.Has(api.ToolWebSearch) {
		launch.Env = append(launch.Env, prefix+"ENABLE_EXA=1") // Otherwise only its own provider's models can search.
	}
	if spec.Permission == api.ReadOnly && !spec.Confined {
		launch.Env = append(launch.Env, prefix+"DISABLE_PROJECT_CONFIG=1") // The project could allow its tools again.
	}
	return launch, nil
}

// loggedRetry reads a line such as: … message="stream error" … small=false … error.error="AI_APICallError: …"
func loggedRetry(line string) *api.Error {
	_, rest, found := strings.Cut(line, ` error.error=`)
	quoted, err := strconv.QuotedPrefix(rest)
	if !found || err != nil || !strings.Contains(line, `message="stream error"`) || strings.Contains(line, "small=true") {
		return nil
	}
	cause, _ := strconv.Unquote(quoted)
	return driver.Classify(0, strings.TrimPrefix(cause, "AI_APICallError: "))
}
