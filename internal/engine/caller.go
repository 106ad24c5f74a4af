package engine

import (
	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/grant"
	"legate/internal/policy"
	"legate/internal/store"
)

// caller is who makes a request.
type caller struct {
	grant.Caller
	// self is held, and set when a child calls.
	self *child
}

// recognise works out a caller's authority. Release who.self afterwards.
func (e *Engine) recognise(claimed api.Caller) (*caller, error) {
	if claimed.Child == "" {
		return &caller{Caller: grant.NewCaller(claimed, nil, false)}, nil
	}
	self, err := e.hold(claimed.Child)
	if err != nil {
		return nil, err
	}
	return &caller{grant.NewCaller(claimed, self.chain(), e.snapshot(self).Binding().EnforcedBy == api.ByHost), self}, nil
}

// mayDirect refuses a caller who may not give the child work, and returns the child's config.
func (e *Engine) mayDirect(who *caller, c *child) (*config.Config, error) {
	cfg, err := e.settings(c)
	if err != nil {
		return nil, err
	}
	who.LimitFolders(cfg)
	return cfg, who.Authority.Directs(c.subject())
}

// tokenOf returns a calling child's token, which its messages may quote.
func (e *Engine) tokenOf(who *caller) policy.Secrets {
	e.mu.Lock()
	defer e.mu.Unlock()
	if who.self == nil || who.self.token == "" {
		return nil
	}
	return policy.Secrets{who.self.token}
}

// environment returns the root caller's: a child cannot choose its descendants'.
func (e *Engine) environment(who *caller, sent []string) []string {
	if who.self == nil {
		return sent
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return who.self.env
}

// scope selects the children that the caller owns.
func (who *caller) scope() store.Scope {
	if who.self != nil {
		return store.Scope{Below: &who.self.Child}
	}
	return store.Scope{Owner: who.Owner}
}

// here is scope within the project of the caller's folder, if it has one.
func (who *caller) here() store.Scope {
	scope := who.scope()
	if dir, err := grant.RealFolder(who.Dir); err == nil && who.self == nil {
		scope.Project = files.RepoRoot(dir)
	}
	return scope
}

// withChild calls use with the caller and its child, both held meanwhile.
func withChild[T any](e *Engine, claimed api.Caller, ref string, use func(*caller, *child) (T, error)) (none T, _ error) {
	who, err := e.recognise(claimed)
	if err != nil {
		return none, err
	}
	defer e.release(who.self)
	c, err := e.find(who, ref)
	if err != nil {
		return none, err
	}
	defer e.release(c)
	return use(who, c)
}
