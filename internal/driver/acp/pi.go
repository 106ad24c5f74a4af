package acp

import (
	"cmp"
	_ "embed"
	"os"
	"runtime"
	"strings"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

// piCommandVariable names the program that Pi's adapter starts.
const piCommandVariable = "PI_ACP_PI_COMMAND"

//go:embed pi.mjs
var piExtension []byte

// preparePi loads legate's extension. The adapter passes no arguments on, so it is given a script to start.
func preparePi(program stdio.Program, spec driver.Spec) (Launch, error) {
	extension, err := stdio.WriteSetting(spec, "legate.js", piExtension)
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
	entries, env := relayedEntries(spec)
	env = append(env, "LEGATE_PI_SERVERS="+string(stdio.JSON(entries)),
		piCommandVariable+"="+script, "LEGATE_PI="+cmp.Or(program.Getenv(piCommandVariable), "pi"), "LEGATE_PI_EXTENSION="+extension)
	return Launch{Env: env, Servers: true}, os.Chmod(script, 0o700)
}

// piText handles the messages of Pi's adapter and of the extension, which
// arrive as its model's text. It reports whether the text was one.
func (s *session) piText(turn *stdio.Turn, text string) bool {
	if report, found := strings.CutPrefix(text, "_legate/reply "); found {
		reply := gjson.Parse(report)
		count := func(field string) int64 { return reply.Get("usage." + field).Int() }
		turn.Count(api.Usage{Input: count("input") + count("cacheWrite"), Cached: count("cacheRead"), Output: count("output"), CostUSD: reply.Get("usage.cost.total").Float()})
		s.counted, s.cutOff, s.failure = true, reply.Get("stopReason").Str == "length", nil
		if reply.Get("stopReason").Str == "error" {
			s.failure = driver.Classify(0, reply.Get("errorMessage").Str)
		}
		return true
	}
	if strings.HasPrefix(text, "Retrying (attempt ") {
		turn.Retrying(cmp.Or(s.failure, api.Errorf(api.Network, "the model request failed")))
		return true
	}
	return text == "Retry finished, resuming." || strings.HasPrefix(text, "Context nearing limit") || strings.HasPrefix(text, "Automatic compaction finished")
}
