package engine

import (
	"fmt"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/store"
)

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

// findExactly is find for a request that changes or deletes work, and so must not
// guess. It takes a whole id, a name in the caller's project, and "last" if no
// other child could be meant.
func (e *Engine) findExactly(who *caller, ref string) (*child, error) {
	c, err := e.find(who, ref)
	if err != nil {
		return nil, err
	}
	if err := e.checkExact(who, strings.TrimSpace(ref), c); err != nil {
		e.release(c)
		return nil, err
	}
	return c, nil
}

func (e *Engine) checkExact(who *caller, ref string, c *child) error {
	record, here := e.snapshot(c), who.here()
	inProject := who.self != nil || who.Dir == "" || here.Project == c.Project || record.WorktreePath != "" && files.Inside(here.Project, record.WorktreePath)
	var others []string
	var err error
	switch {
	case strings.EqualFold(ref, c.ID) && here.Project == "":
	case strings.EqualFold(ref, c.ID):
		others, err = e.store.Named(ref, here)
	case ref != "last" && ref != c.Name:
		return api.Errorf(api.InvalidInput, "%q is only the start of an id, and this changes work: give the whole id if you mean %s", ref, e.identify(c.ID))
	case !inProject:
		return api.Errorf(api.InvalidInput, "%q names no child of this folder's project: give the whole id if you mean %s", ref, e.identify(c.ID))
	case ref == "last":
		if others, err = e.store.Overlapping(record, here); err == nil && who.self == nil && c.Owner != who.Owner {
			var own []string
			own, err = e.store.LatestUnowned(c.Project)
			others = append(others, own...)
		}
	}
	if err != nil {
		return err
	}
	candidates := []string{e.identify(c.ID)}
	for _, id := range others {
		if other := e.identify(id); !slices.Contains(candidates, other) {
			candidates = append(candidates, other)
		}
	}
	if len(candidates) > 1 {
		return api.Errorf(api.InvalidInput, "%q could be %s: give the whole id of the one that you mean", ref, strings.Join(candidates, " or "))
	}
	return nil
}

// identify gives a child's id with enough about it to tell it from others.
func (e *Engine) identify(id string) string {
	c, err := e.store.Child(id)
	if err != nil {
		return id
	}
	return fmt.Sprintf("%s (%q, in %s)", id, api.Line(c.Title, 40), c.Project)
}
