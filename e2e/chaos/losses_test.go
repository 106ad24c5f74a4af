//go:build e2e && linux

package chaos

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// text returns a file's text, or nothing if it is missing.
func text(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}

// ownNames are those that the user or a child gave to a file. A save that legate
// could not merge is kept as NAME.saved.SUFFIX.
var ownNames = regexp.MustCompile(`^(\.git|\.gitignore|made|\w+\.(sh|js|tmp)|\w+\.txt(\.saved\.\w+)?)$`)

// losses lists what the user wrote or committed and no longer has, and what legate left in the project.
func (p *project) losses() (found []string) {
	report := func(format string, args ...any) {
		found = append(found, filepath.Base(p.dir)+": "+fmt.Sprintf(format, args...))
	}
	for name, lines := range p.lines {
		now := text(p.dir, name)
		asides, _ := filepath.Glob(filepath.Join(p.dir, name+".saved.*"))
		for _, line := range lines {
			if times := strings.Count(now, line); times > 1 {
				report("the user's line %s is in %s %d times", line, name, times)
			} else if times == 0 && !slices.ContainsFunc(asides, func(aside string) bool { return strings.Contains(text(aside), line) }) {
				report("the user's line %s is lost from %s", line, name)
			}
		}
	}
	history, err := p.git("rev-list", "main")
	must(p.t, err)
	for _, commit := range p.commits {
		if !strings.Contains(history, commit) {
			report("the user's commit %s is lost from main", commit)
		}
	}
	entries, err := os.ReadDir(p.dir)
	must(p.t, err)
	for _, entry := range entries {
		if !ownNames.MatchString(entry.Name()) {
			report("%s was left in the user's folder", entry.Name())
		}
	}
	if output, err := p.git("fsck", "--no-dangling"); err != nil {
		report("the repository is damaged: %s", output)
	} else if err := p.commit(); err != nil {
		report("the user can no longer commit: %v", err)
	}
	return found
}

// losses lists where the work is not as its story left it.
func (s *story) losses() (found []string) {
	line, file := s.name+".", "made/"+s.name
	// state describes the two halves of the work, as read finds them.
	state := func(read func(name string) string) string {
		switch lines, own := strings.Count(read(sharedFile), line), read(file); {
		case lines == 1 && own == line+"\n":
			return "whole"
		case lines == 0 && own == "":
			return "missing"
		default:
			return fmt.Sprintf("damaged (its line is there %d times, and its file holds %q)", lines, own)
		}
	}
	expect := func(where string, read func(name string) string, allowed ...string) {
		if got := state(read); !slices.Contains(allowed, got) {
			found = append(found, fmt.Sprintf("the child's work is %s in %s, want %s", got, where, strings.Join(allowed, " or ")))
		}
	}
	allowed := map[landing][]string{notLanded: {"missing"}, landed: {"whole"}, wholeOrNot: {"whole", "missing"}}
	expect("the user's files", func(name string) string { return text(s.project.dir, name) }, allowed[s.landed]...)
	if s.branch != "" {
		expect("its branch", func(name string) string {
			if output, err := s.project.git("show", s.branch+":"+name); err == nil {
				return output
			}
			return ""
		}, "whole")
		if patch, _ := s.project.git("diff", "main..."+s.branch); strings.Contains(patch, "\n+user-") {
			found = append(found, "its branch holds the user's uncommitted work")
		}
	}
	if s.checkout != "" {
		expect("its checkout", func(name string) string { return text(s.checkout, name) }, "whole")
		if !s.hopeless && s.falseDone() != "" {
			found = append(found, s.falseDone())
		}
	}
	return found
}

// falseDone runs the check of a child that is done, and says so if it fails.
func (s *story) falseDone() string {
	if output, err := s.execute(cmp.Or(s.checkout, s.project.dir), "sh", "-c", s.check()); err != nil {
		return fmt.Sprintf("it is done, and its check fails: %v %s", err, output)
	}
	return ""
}

// orphanCheckouts lists the checkouts in legate's state, or its trash, that belong to no child.
func (s *storm) orphanCheckouts(r record) (found []string) {
	must(s.t, filepath.WalkDir(s.Paths.State, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" && entry.Name() != sharedFile {
			return err
		}
		if dir := filepath.Dir(path); !slices.Contains(r.checkouts, dir) {
			found = append(found, "the checkout "+dir+" belongs to no child")
		}
		return fs.SkipDir
	}))
	return found
}
