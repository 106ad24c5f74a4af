package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestTourNeedsOnlyGo(t *testing.T) {
	noAgentAndNoKey := []string{"HOME=" + t.TempDir(), "PATH=" + t.TempDir()}
	var out strings.Builder
	if err := tour(t.Context(), &out, noAgentAndNoKey, false); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	story := regexp.MustCompile(`(?s)scripted model, not a real one.*` + complaint + ` 1.1.0.*kill -9 \d+.*legate resume tour.*changelog has it too.*check passed`)
	if !story.MatchString(out.String()) {
		t.Errorf("the tour does not match %s:\n%s", story, &out)
	}
}
