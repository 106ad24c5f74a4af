package engine

import (
	"strings"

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

// find holds the caller's child that a reference names.
func (e *Engine) find(who *caller, ref string) (*child, error) {
	ref = strings.TrimSpace(ref)
	if ref == "" {
		return nil, api.Errorf(api.InvalidInput, `no child was named: give its id, its name or "last"`)
	}
	c, err := e.hold(strings.ToLower(ref))
	if api.Is(err, api.ChildNotFound) {
		var ids []string
		switch ids, err = e.search(who, ref); {
		case err != nil:
		case len(ids) == 0 && ref == "last":
			err = api.Errorf(api.ChildNotFound, "no child was started in this folder's project: `legate status` lists the others")
		case len(ids) == 0:
			err = api.Errorf(api.ChildNotFound, "there is no child %q: `legate status` lists them", api.Line(ref, 80))
		case len(ids) > 1:
			err = api.Errorf(api.InvalidInput, "%q could be %s: give the whole id", api.Line(ref, 80), strings.Join(ids, " or "))
		default:
			c, err = e.hold(ids[0])
		}
	}
	if err != nil {
		return nil, err
	}
	if err := who.Authority.Owns(c.subject()); err != nil {
		e.release(c)
		return nil, err
	}
	return c, nil
}

// search tries "last", then a name in this project, a name in any, and a prefix.
func (e *Engine) search(who *caller, ref string) ([]string, error) {
	anywhere, here := who.scope(), who.here()
	if ref == "last" {
		return e.store.Latest(who.Child, here)
	}
	for _, scope := range []store.Scope{here, anywhere} {
		if ids, err := e.store.Named(ref, scope); err != nil || len(ids) > 0 {
			return ids, err
		}
	}
	return e.store.Prefixed(strings.ToLower(ref), anywhere)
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
