package agentstate

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"legate/internal/files"
	"legate/internal/product"
)

// marker is the file by which a folder of product.ByMarker names its project.
const marker = ".project_root"

// transcripts lists a conversation's files. An id comes from the agent, so one that could be a pattern has none.
func transcripts(folder fs.FS, layout product.Layout, id string) []string {
	if len(id) < 8 || strings.ContainsAny(id, `/\*?[.`) {
		return nil
	}
	var names []string
	for _, pattern := range layout.Transcripts {
		found, _ := fs.Glob(folder, strings.NewReplacer("{id}", id, "{id8}", id[:8]).Replace(pattern))
		names = append(names, found...)
	}
	return names
}

// markerOf returns the name of the marker that goes with a transcript, or "".
func markerOf(layout product.Layout, transcript string) string {
	if layout.Filing != product.ByMarker {
		return ""
	}
	return path.Join(transcript, "..", "..", marker)
}

// bringIn links the conversation to resume into the child's folders. What the
// child may read but not change is copied: a fork's source, and the agent's memory.
func (s State) bringIn(layout product.Layout, folder string, from Origin) error {
	if err := os.MkdirAll(s.private(), 0o700); err != nil {
		return err
	}
	private, err := os.OpenRoot(s.private()) // the child can plant links in there
	if err != nil {
		return err
	}
	defer func() { _ = private.Close() }()

	user := os.DirFS(folder)
	own := transcripts(user, layout, from.Resume)
	copied := transcripts(user, layout, from.Fork)
	for all, i := slices.Concat(own, copied), 0; i < len(all) && layout.Source != ""; i++ {
		for _, name := range transcripts(user, layout, sourceOf(filepath.Join(folder, all[i]), layout)) {
			if !slices.Contains(all, name) {
				all, copied = append(all, name), append(copied, name)
			}
		}
	}
	for _, name := range slices.Concat(own, copied) {
		copied = append(copied, markerOf(layout, name))
	}
	for _, pattern := range layout.Memory {
		if project := projectFolder(layout, folder, cmp.Or(s.Project, s.Dir)); project != "" {
			found, _ := fs.Glob(user, path.Join(project, pattern))
			copied = append(copied, found...)
			copied = append(copied, path.Join(project, marker))
		}
	}

	for _, name := range slices.Concat(own, copied) {
		source := filepath.Join(folder, name)
		theirs, err := os.Stat(source)
		if ours, _ := private.Lstat(name); err != nil || !supersedes(theirs, ours) {
			continue
		}
		staged := ".staged-" + rand.Text()
		if !slices.Contains(own, name) || os.Link(files.Resolve(source), filepath.Join(s.private(), staged)) != nil {
			err = copyFile(source, filepath.Join(s.private(), staged))
		}
		if err = cmp.Or(err, private.MkdirAll(path.Dir(name), 0o700)); err == nil {
			err = private.Rename(staged, name)
		}
		if err != nil {
			return errors.Join(err, private.RemoveAll(staged))
		}
	}
	return nil
}

// Begun reports whether the child's own folders hold a transcript of the conversation.
func (s State) Begun(conversation string) bool {
	layout, _ := s.layout()
	return len(transcripts(os.DirFS(s.private()), layout, conversation)) > 0
}

// Publish makes the child's conversation, and nothing else of its folders, appear in the user's.
func (s State) Publish(conversation string) error {
	private, err := os.OpenRoot(s.private())
	if err != nil {
		return nil // it wrote in the user's folder
	}
	defer func() { _ = private.Close() }()
	layout, folder := s.layout()
	for _, name := range transcripts(private.FS(), layout, conversation) {
		if name := markerOf(layout, name); name != "" {
			if _, missing := os.Lstat(filepath.Join(folder, name)); missing != nil {
				err = cmp.Or(err, publish(private, name, folder, false))
			}
		}
		err = cmp.Or(err, publish(private, name, folder, true))
	}
	return err
}

func publish(private *os.Root, name, folder string, link bool) error {
	target := filepath.Join(folder, name)
	ours, err := private.Lstat(name)
	if theirs, _ := os.Stat(target); err != nil || !supersedes(ours, theirs) {
		return nil
	}
	// Under its staged name, the file is out of the child's reach.
	staged := ".staged-" + rand.Text()
	if err := private.Link(name, staged); err != nil {
		return err
	}
	defer func() { _ = private.Remove(staged) }()
	if info, err := private.Lstat(staged); err != nil || !info.Mode().IsRegular() {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	source := filepath.Join(private.Name(), staged)
	if link && os.Rename(source, target) == nil {
		return nil
	}
	draft := filepath.Join(filepath.Dir(target), staged)
	defer func() { _ = os.Remove(draft) }()
	if err := copyFile(source, draft); err != nil {
		return err
	}
	return os.Rename(draft, target)
}

// supersedes reports whether a file should take the place of another, which is nil if it is missing.
func supersedes(file, other os.FileInfo) bool {
	return file.Mode().IsRegular() && (other == nil || !os.SameFile(file, other) && file.ModTime().After(other.ModTime()))
}

// copyFile creates the target, with the source's time.
func copyFile(source, target string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close(), os.Chtimes(target, time.Time{}, info.ModTime()))
}

// maxFirstLine is far above the size of an agent's instructions, which that line holds.
const maxFirstLine = 4 << 20

// sourceOf returns the id of the conversation that a transcript was forked from, or "".
func sourceOf(transcript string, layout product.Layout) string {
	file, err := os.Open(transcript)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	line, _ := bufio.NewReader(io.LimitReader(file, maxFirstLine)).ReadBytes('\n')
	return gjson.GetBytes(line, layout.Source).Str
}

// projectFolder returns the name, in the user's folder, under which the agent
// files a new conversation in dir. It is empty if the agent has yet to choose one.
func projectFolder(layout product.Layout, folder, dir string) string {
	switch layout.Filing {
	case product.ByPath:
		return "projects/" + regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(dir, "-")
	case product.ByNames:
		return "projects/" + strings.ReplaceAll(strings.TrimPrefix(dir, "/"), "/", "-")
	case product.ByFencedNames:
		return "sessions/--" + strings.NewReplacer("/", "-", ":", "-").Replace(strings.TrimPrefix(dir, "/")) + "--"
	case product.ByDate:
		return time.Now().Format("sessions/2006/01/02")
	case product.ByMarker:
		markers, _ := fs.Glob(os.DirFS(folder), "tmp/*/"+marker)
		for _, name := range markers {
			if text, _ := os.ReadFile(filepath.Join(folder, name)); strings.TrimSpace(string(text)) == dir {
				return path.Dir(name)
			}
		}
	}
	return ""
}

// maxSealed keeps a profile within what a command line holds.
const maxSealed = 1000

// otherConversations lists the files and folders that hold the conversations
// there are now, apart from the given one, for a mechanism that cannot swap folders.
func (s State) otherConversations(layout product.Layout, folder, conversation string) []string {
	if len(layout.Transcripts) == 0 {
		return nil
	}
	user := os.DirFS(folder)
	own, project := transcripts(user, layout, conversation), projectFolder(layout, folder, s.Dir)
	if layout.Filing == product.ByMarker && project != "" {
		own = append(own, project+"/logs", project+"/"+marker)
	}
	if project != "" {
		project = path.Join(project, layout.Chats)
	}
	top, _, _ := strings.Cut(layout.Transcripts[0], "/")
	var others []string
	_ = fs.WalkDir(user, top, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == conversation || strings.HasSuffix(name, "-locks")) {
			return fs.SkipDir // the agent makes locks in these
		}
		needed := slices.ContainsFunc(append(own, project), func(kept string) bool { return files.Inside(kept, name) })
		if err != nil || name == top || needed {
			return nil
		}
		if others = append(others, filepath.Join(folder, name)); len(others) >= maxSealed {
			return fs.SkipAll
		} else if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return others
}
