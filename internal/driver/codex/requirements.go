package codex

import (
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

// confinement is Codex's own sandbox and approval policy for each turn.
type confinement struct {
	sandbox  stdio.Object
	approval string
}

// confine leaves the sandbox to legate where legate has one, and never asks for
// approval. Where an administrator's requirements.toml forbids that, it picks
// the nearest narrower setting that is allowed, with a notice.
func confine(name string, spec driver.Spec, requirements stdio.Message) (confinement, []api.Notice) {
	type choice struct {
		mode   string
		policy stdio.Object
	}
	var choices []choice
	switch {
	case spec.Permission == api.Full:
		choices = append(choices, choice{"danger-full-access", stdio.Object{"type": "dangerFullAccess"}})
	case spec.Confined:
		// Codex does not say whether this mode is allowed, so it goes by the other one that confines nothing.
		choices = append(choices, choice{"danger-full-access", stdio.Object{"type": "externalSandbox", "networkAccess": "enabled"}})
	}
	if spec.Permission != api.ReadOnly {
		choices = append(choices, choice{"workspace-write", stdio.Object{
			"type": "workspaceWrite", "writableRoots": []string{spec.Work}, "networkAccess": true, "excludeSlashTmp": true,
		}})
	}
	choices = append(choices, choice{"read-only", stdio.Object{"type": "readOnly", "networkAccess": true}})

	allows := func(key, value string) bool {
		allowed := requirements.Get(key)
		return !allowed.IsArray() || slices.Contains(stdio.Strings(allowed), value)
	}
	chosen := max(0, slices.IndexFunc(choices, func(c choice) bool { return allows("allowedSandboxModes", c.mode) }))
	policies := []string{"never", "on-request", "untrusted"}
	policy := max(0, slices.IndexFunc(policies, func(p string) bool { return allows("allowedApprovalPolicies", p) }))

	var required []string
	if chosen > 0 {
		required = append(required, "its own sandbox "+choices[chosen].mode)
	}
	if policy > 0 {
		required = append(required, "the approval policy "+policies[policy])
	}
	c := confinement{sandbox: choices[chosen].policy, approval: policies[policy]}
	if required == nil {
		return c, nil
	}
	notice := api.Noticef(api.NoticeNotApplied, "this machine's requirements.toml holds %s to %s, so it may be refused what the permission %s allows",
		name, strings.Join(required, " and "), spec.Permission)
	if chosen > 0 && spec.Confined {
		notice.Message += ". Its commands fail unless that sandbox can start inside legate's: pass --allow nesting, or set `sandbox: off` in config.yaml to leave the job to Codex"
	}
	return c, []api.Notice{notice}
}
