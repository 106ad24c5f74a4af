package hosts

import (
	"context"
	"os/exec"
	"regexp"
	"time"
)

const (
	// dshVersionRun is the version on which the end-to-end tests run.
	dshVersionRun = "0.1.0-rc.8"
	// dshVersionsRead are those for whose source the tests have a stand-in.
	dshVersionsRead = "0.1.7-rc.2 and 0.2.3-alpha.2"

	dshVersionTimeout = 15 * time.Second
)

// DescribeDSHVersion names the version of the dsh on PATH, beside those that the plugin
// is known to fit.
func DescribeDSHVersion() string {
	ctx, cancel := context.WithTimeout(context.Background(), dshVersionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, DSH, "--version")
	cmd.WaitDelay = time.Second
	output, _ := cmd.Output() // The Desktop app puts no dsh on PATH.
	found := "No dsh on PATH tells its version."
	version := regexp.MustCompile(`\d+\.\d+\.\d+[\w.-]{0,40}`).FindString(string(output))
	if version != "" {
		found = "Found DSH " + version + "."
	}
	return found + " The plugin was run on " + dshVersionRun + "; for " + dshVersionsRead + " the source was only read."
}
