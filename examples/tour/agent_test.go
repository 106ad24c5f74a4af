//go:build e2e

package main

import (
	"regexp"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/scripted"
)

func TestTourUsesTheFirstRealAgent(t *testing.T) {
	w := harness.New(t, scripted.Turns{
		task:                          {scripted.Shell("echo 1.1.0 > VERSION"), scripted.Say("Set.")},
		complaint:                     {scripted.Shell("sleep 600")},
		"Continue where you left off": {scripted.Shell("echo 1.1.0 > CHANGELOG"), scripted.Say("Repaired.")},
	}.Play)
	var out strings.Builder
	err := tour(t.Context(), &out, w.Environ(), false)
	if err != nil || !regexp.MustCompile(`(?s)Using claude.*kill -9.*Repaired.*check passed.*git .*Release 1.1.0.*CHANGELOG.*VERSION`).MatchString(out.String()) {
		t.Fatalf("%v\n%s", err, &out)
	}
	if !w.Model.Last("Continue where you left off").Said(scripted.User, complaint) {
		t.Error("the resumed conversation lacks the failed check")
	}
}
