package grant

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/sandbox"
)

// setReach decides what the child may reach beside its folder: what the config
// or its parent gives, and what the request adds within the caller's own reach.
func (d *Draft) setReach() error {
	d.Reach = d.Config.Reach()
	if other := d.Request.Joined; other != nil {
		d.Reach, d.Opened = other.Reach, other.Opened
	} else if chain := d.Request.Caller.Chain; len(chain) > 0 {
		d.Reach, d.Opened = chain[0].Reach, chain[0].Opened
	}
	if d.hiddenFromCaller(d.Origin) {
		return api.Errorf(api.PermissionDenied, "the folder %s is hidden from you, so no child of yours can work there", d.Origin)
	}
	for _, name := range d.Request.Allow {
		service, err := api.ParseService(name)
		switch {
		case err != nil:
			return err
		case slices.Contains(d.Reach.Allow, service):
		case d.Request.Caller.Authority.Ceiling != api.Full:
			return api.Errorf(api.PermissionDenied, "you cannot reach %s yourself, so you cannot allow it: ask the user to add it to `allow` in config.yaml", service)
		default:
			d.Reach.Allow = append(slices.Clip(d.Reach.Allow), service)
		}
	}
	for _, path := range d.Request.Writable {
		if err := d.open(path); err != nil {
			return err
		}
	}
	if d.Permission == api.ReadOnly && len(d.Request.Writable) > 0 {
		d.note(api.NoticeNotApplied, "the child is readonly, so it cannot write %s: give it the permission workspace", d.Request.Writable[0])
	}
	return nil
}

// open makes one more path writable.
func (d *Draft) open(named string) error {
	who, path := d.Request.Caller, named
	if !filepath.IsAbs(path) {
		path = who.Dir + string(filepath.Separator) + path // not Join, which would drop "link/.."
	}
	path = files.Resolve(path)
	create := named != "" && os.IsPathSeparator(named[len(named)-1])
	if _, err := os.Stat(path); named == "" || err != nil && !create {
		return api.Errorf(api.InvalidInput, "the writable path %q does not exist%s: end it with / to have a folder created", named, nearFolder(path))
	}
	if who.Authority.Ceiling != api.Full {
		for _, granted := range slices.Concat(d.Writable, d.Opened) {
			if files.Inside(path, files.Resolve(granted)) {
				return nil
			}
		}
		inGitFolder := slices.Contains(strings.Split(filepath.ToSlash(path), "/"), ".git")
		if other := d.Request.Joined; other != nil {
			return api.Errorf(api.PermissionDenied, "a child in the folder of %s writes no more than that one: leave out %s", other.ID, named)
		}
		if who.Authority.Admits(path) != nil || inGitFolder || d.hiddenFromCaller(path) {
			return api.Errorf(api.PermissionDenied, "you cannot write %s yourself, so no child of yours can: ask the user to add it to `writable` in config.yaml", path)
		}
	}
	if create {
		path += string(filepath.Separator)
	}
	d.Opened = append(slices.Clip(d.Opened), path)
	return nil
}

func (d *Draft) hiddenFromCaller(path string) bool {
	who, paths := d.Request.Caller, d.builder.Paths
	if len(who.Chain) == 0 || who.Chain[0].Permission == api.Full {
		return false
	}
	parent := who.Chain[0]
	return sandbox.Hides(sandbox.Request{
		Dir: parent.Dir, Work: paths.Work(who.Child), Extra: parent.Writable, Opened: parent.Opened, Reach: parent.Reach, Paths: paths, Env: d.Request.Env,
	}, path)
}

// checkReachOnWorker refuses what names this machine's paths and services, for a child on another.
func (d *Draft) checkReachOnWorker() error {
	switch {
	case d.Remote == nil:
	case len(d.Request.Writable)+len(d.Request.Allow) > 0:
		return api.Errorf(api.InvalidInput, "--writable and --allow cannot widen a worker's sandbox: set `writable` or `allow` in that worker's own config.yaml")
	case d.Reach.Network != nil && d.Permission != api.Full:
		d.note(api.NoticeNotApplied, "`network` in this machine's config.yaml does not hold on a worker, which goes by its own")
	}
	return nil
}
