package acp

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

// piCommandVariable names the program that Pi's adapter starts.
const piCommandVariable = "PI_ACP_PI_COMMAND"

// preparePi registers the MCP servers by an extension, since the adapter drops a
// session's. The adapter passes no arguments either, so it is given a script to start.
func preparePi(program stdio.Program, spec driver.Spec) (Launch, error) {
	if len(spec.MCPServers) == 0 {
		return Launch{}, nil
	}
	entries, env := relayedEntries(spec)
	extension, err := stdio.WriteSetting(spec, "servers.js", fmt.Appendf(nil,
		"export default (pi) => Object.entries(%s).forEach(([name, server]) => pi.registerMcpServer(name, {...server, exposure: 'direct'}))\n", stdio.JSON(entries)))
	if err != nil {
		return Launch{}, err
	}
	name, text := "pi.sh", "#!/bin/sh\nexec \"$LEGATE_PI\" --extension \"$LEGATE_PI_EXTENSION\" \"$@\"\n"
	if runtime.GOOS == "windows" {
		name, text = "pi.cmd", "@\"%LEGATE_PI%\" --extension \"%LEGATE_PI_EXTENSION%\" %*\r\n"
	}
	script, err := stdio.WriteSetting(spec, name, []byte(text))
	if err != nil {
		return Launch{}, err
	}
	env = append(env, piCommandVariable+"="+script, "LEGATE_PI="+cmp.Or(program.Getenv(piCommandVariable), "pi"), "LEGATE_PI_EXTENSION="+extension)
	return Launch{Env: env, Servers: true}, os.Chmod(script, 0o700)
}

// piText handles the messages of Pi's adapter, which arrive as its model's text.
func piText(turn *stdio.Turn, text string) bool {
	if strings.HasPrefix(text, "Retrying (attempt ") {
		turn.Retrying(api.Errorf(api.Network, "the model request failed, and Pi's adapter does not say why"))
		return true
	}
	return text == "Retry finished, resuming." || strings.HasPrefix(text, "Context nearing limit") || strings.HasPrefix(text, "Automatic compaction finished")
}
