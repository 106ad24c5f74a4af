package catalog

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/catalog/format"
	"legate/internal/config"
)

// View is the catalog as one folder sees it, under one config.
type View struct {
	catalog  *Catalog
	config   *config.Config
	places   []place
	problems []string
	// snapshots holds each place as it was when this view first needed it.
	snapshots map[kind][]snapshot
	// complete holds the listings of all files, once they were asked for.
	complete map[kind][]*listing
}

// match is an entry under the name that reaches it.
type match struct {
	*entry
	name    string
	shadows []string
	// hidden is set if a nearer level, or an equal copy, has the same name.
	hidden bool
}

func (m match) origin() api.Origin {
	return api.Origin{Level: m.place.level, Pack: m.place.pack, Source: m.Source, Hash: m.Hash, Shadows: m.shadows}
}

// listings returns those of every place that exists, the nearest first. They
// hold every file that declares the key, or all files if it is empty.
func (v *View) listings(k kind, key string) []*listing {
	all, checked := v.complete[k]
	if checked {
		return all
	}
	if v.snapshots[k] == nil {
		for _, p := range v.places {
			if _, err := os.Stat(p.path); err == nil && p.kind == k {
				v.snapshots[k] = append(v.snapshots[k], v.catalog.folder(p).snapshot())
			}
		}
	}
	for _, s := range v.snapshots[k] {
		all = append(all, s.listing(key))
	}
	switch k {
	case roles:
		all = append(all, builtIn())
	case flows:
		all = append(all, builtInFlows())
	}
	if key == "" {
		v.complete[k] = all
	}
	return all
}

// rank names the entries of one key, which come nearest first. The first takes
// the name; each other gets SCOPE:NAME if that reaches it, and else NAME@ID.
func rank(entries []*entry) []match {
	first := entries[0]
	matches := []match{{entry: first, name: first.Name}}
	scopes := map[string]bool{first.place.scope(): true}
	seen := map[string]bool{first.Hash: true}
	for _, e := range entries[1:] {
		m := match{entry: e, name: e.Name + "@" + e.id, hidden: e.place.level != first.place.level || seen[e.Hash]}
		if scope := e.place.scope(); !scopes[scope] {
			m.name, scopes[scope] = scope+":"+e.Name, true
		}
		seen[e.Hash] = true
		if e.Source != first.Source {
			matches[0].shadows = append(matches[0].shadows, m.name)
		}
		matches = append(matches, m)
	}
	return matches
}

// all returns everything that is not hidden, sorted by name.
func (v *View) all(k kind) []match {
	byKey := map[string][]*entry{}
	for _, l := range v.listings(k, "") {
		for _, f := range l.files {
			for _, e := range f.entries {
				byKey[e.key] = append(byKey[e.key], e)
			}
		}
	}
	var all []match
	for _, entries := range byKey {
		all = append(all, slices.DeleteFunc(rank(entries), func(m match) bool { return m.hidden })...)
	}
	slices.SortFunc(all, func(a, b match) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.name, b.name)) })
	return all
}

// find resolves NAME, SCOPE:NAME or NAME@ID, and reads the body. The match has
// no entry if there is none. skipped tells of nearer files of that name that
// could not be read.
func (v *View) find(k kind, name string) (m match, skipped []string) {
	q := query{key: keyOf(name)}
	if scope, rest, ok := strings.Cut(q.key, ":"); ok && slices.ContainsFunc(v.places, func(p place) bool { return keyOf(p.scope()) == scope }) {
		q.scope, q.key = scope, rest
	}
	if m, skipped = q.among(v.listings(k, q.key)); m.entry == nil {
		everything := v.listings(k, "")
		m, skipped = q.among(everything)
		if at := strings.LastIndex(name, "@"); m.entry == nil && at > 0 {
			m, skipped = query{key: keyOf(name[:at]), id: name[at+1:]}.among(everything)
		}
	}
	if m.entry == nil || m.path == "" {
		return m, skipped
	}
	if err := m.readBody(); err != nil {
		return match{}, append(skipped, describe(m.path, err))
	}
	return m, skipped
}

// query is a name taken apart. An empty scope or id matches any.
type query struct{ scope, key, id string }

// among prefers an item of that name to one whose file has it.
func (q query) among(listings []*listing) (found match, skipped []string) {
	var named []*entry
	var byFile *entry
	for _, l := range listings {
		for _, f := range l.byKey[q.key] {
			if f.problem != "" && len(f.entries) == 0 && len(named) == 0 {
				skipped = append(skipped, f.problem)
			}
			for _, e := range f.entries {
				if e.key == q.key {
					named = append(named, e)
				} else if byFile == nil && len(f.entries) == 1 && q.admits(e) {
					byFile = e
				}
			}
		}
	}
	if i := slices.IndexFunc(named, q.admits); i >= 0 {
		return rank(named)[i], skipped
	}
	if byFile != nil {
		found, _ = query{key: byFile.key, id: byFile.id}.among(listings)
	}
	return found, skipped
}

func (q query) admits(e *entry) bool {
	return (q.scope == "" || q.scope == keyOf(e.place.scope())) && (q.id == "" || q.id == e.id)
}

// readBody takes the whole item from one new reading, so that its text,
// settings and hash belong together.
func (m *match) readBody() error {
	r := reading{place: *m.place}
	items, err := r.items(m.path)
	i := slices.IndexFunc(items, func(item format.Item) bool { return keyOf(item.Name) == m.key })
	if i < 0 {
		return cmp.Or(err, fmt.Errorf("it no longer holds %q", m.Name))
	}
	fresh := *m.entry
	fresh.Item = items[i]
	m.entry = &fresh
	return nil
}

// notFound explains a name that reaches nothing.
func (v *View) notFound(code api.Code, k kind, name string, skipped, known []string) error {
	name = api.Line(name, 100)
	if len(skipped) > 0 {
		return api.Errorf(code, "the %s %q cannot be read: %s", k, name, skipped[0])
	}
	unread := ""
	for _, l := range v.listings(k, "") {
		if unread == "" && len(l.problems) > 0 {
			unread = ". It may be in a file that cannot be read, such as " + l.problems[0]
		}
	}
	return api.Errorf(code, "there is no %s %q%s; `legate %ss` lists them%s", k, name, api.Suggest(name, known), k, unread)
}

func (v *View) names(k kind) (names []string) {
	for _, m := range v.all(k) {
		names = append(names, m.name)
	}
	return names
}

// Problems names each file that was skipped, with the cause, and each role of
// the config that applies to nothing or takes a name in use.
func (v *View) Problems() []string {
	problems := slices.Clone(v.problems)
	for _, l := range slices.Concat(v.listings(roles, ""), v.listings(skills, ""), v.listings(flows, "")) {
		problems = append(problems, l.problems...)
	}
	return append(problems, v.overrideProblems()...)
}
