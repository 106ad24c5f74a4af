package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"legate/internal/scripted"
)

const scriptedAgent = "scripted"

// script stalls in the middle of its repair, so that the kill finds it at work.
var script = scripted.Turns{
	task:                          {scripted.Write("VERSION", "1.1.0\n"), scripted.Say("The version is now 1.1.0.")},
	complaint:                     {scripted.Read("CHANGELOG"), scripted.Hang},
	"Continue where you left off": {finishRepair, scripted.Say("The version is 1.1.0, and the changelog has it too.")},
}

// startModel serves the script, and declares legate's built-in agent on it.
func startModel(s *shell) (*scripted.Server, error) {
	model := scripted.Start(script.Play)
	config := fmt.Sprintf("agents:\n  %s: {type: openai, base_url: %q, model: script}\n", scriptedAgent, model.URL+"/v1")
	if err := os.WriteFile(filepath.Join(s.home, "config.yaml"), []byte(config), 0o600); err != nil {
		model.Close()
		return nil, err
	}
	return model, nil
}

// finishRepair, like a real model, knows only what a request tells it. So it
// succeeds only if the conversation outlived the daemon.
func finishRepair(r *scripted.Request) scripted.Reply {
	wanted := regexp.MustCompile(complaint + ` (\S+)`).FindStringSubmatch(r.Text(scripted.User))
	if wanted == nil {
		return scripted.Reply{Text: "FAILED: I do not know what I was doing."}
	}
	return scripted.Do(r.Write("CHANGELOG", wanted[1]+"\n1.0.0\n"))
}
