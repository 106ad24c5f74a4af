package grant

import (
	"cmp"
	"strings"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/store"
)

// maxCheck bounds a check's command, in bytes.
const maxCheck = 16 << 10

// CheckRule returns the check that a request names or turns off, or nil if it does neither.
func (who *Caller) CheckRule(command string, off bool, cfg *config.Config) (*store.CheckRule, error) {
	switch command = strings.TrimSpace(command); {
	case command == "" && !off:
		return nil, nil
	case command == "":
		return &store.CheckRule{}, nil
	case off:
		return nil, api.Errorf(api.InvalidInput, "a check was both given and turned off: leave out one of the two")
	case len(command) > maxCheck:
		return nil, api.Errorf(api.LimitExceeded, "the check is over the limit of %d KiB: put it in a script, and name that", maxCheck>>10)
	case !who.Authority.Tools.Has(api.ToolBash):
		return nil, api.Errorf(api.PermissionDenied, "a check is a shell command, and your tools hold no bash: leave the check out")
	}
	return &store.CheckRule{Command: command, Repairs: cfg.Limits.Repairs}, nil
}

// MayRunUnder refuses a limited caller's command for a child that no OS sandbox holds.
func (who *Caller) MayRunUnder(enforcer api.Enforcer) error {
	if enforcer == api.ByAgent && who.Authority.Ceiling != api.Full {
		return api.Errorf(api.PermissionDenied, "no OS sandbox holds this child, so a check or a worktree_setup would run above the ceiling of %s: leave it out", who.Authority.Ceiling)
	}
	return nil
}

// setCheck takes the request's check, or for a top-level child the role's or the config's.
func (d *Draft) setCheck() error {
	rule, err := d.Request.Caller.CheckRule(d.Request.Check, d.Request.NoCheck, d.Config)
	switch usual := strings.TrimSpace(cmp.Or(d.role.Check, d.Config.Check)); {
	case d.Request.Guest != nil:
		d.Check.CheckRule = d.Request.Guest.Check
	case rule != nil:
		d.Check.CheckRule = *rule
	case usual != "" && len(d.Lineage) == 0:
		d.Check.CheckRule = store.CheckRule{Command: usual, IfChanged: true, Repairs: d.Config.Limits.Repairs}
	}
	return err
}
