package pack

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"legate/internal/api"
)

// ECC is the source, and the name, of the pinned ecc-universal package.
const ECC = "ecc"

const (
	eccPackage   = "ecc-universal"
	eccVersion   = "2.0.0"
	eccIntegrity = "sha512-Dj7vsfOiuBD58OSvRJX8w9vHbyyIS6DxvtSs2LWnUBR2Wn/UeuJ0vwpISfk10VwLpFc6KPIfzdmkPQjPy9QJMw=="
)

type origin int

const (
	fromFolder origin = iota
	fromArchive
	fromNPM
	fromGit
)

// source is where a pack comes from.
type source struct {
	origin origin
	// location is a path, a package or a URL, and ref its version or git ref.
	location, ref string
	// integrity, when set, is what the archive must hash to.
	integrity string
	// registry, when set, is the host that must serve a package.
	registry string
}

// String returns the text that parses to the same source from any folder.
func (s source) String() string {
	switch s.origin {
	case fromNPM:
		return strings.TrimSuffix("npm:"+s.location+"@"+s.ref, "@")
	case fromGit:
		return strings.TrimSuffix("git+"+s.location+"#"+s.ref, "#")
	}
	return s.location
}

func parseSource(text string) (source, error) {
	text = strings.TrimSpace(text)
	location, ref, hasRef := strings.Cut(text, "#")
	info, statErr := os.Stat(text)
	switch {
	case strings.EqualFold(text, ECC):
		return npmSource(eccPackage + "@" + eccVersion)
	case strings.HasPrefix(text, ECC+"@"):
		return npmSource(eccPackage + text[len(ECC):])
	case strings.HasPrefix(text, "npm:"):
		return npmSource(text[len("npm:"):])
	case strings.HasPrefix(text, "github:"):
		return gitSource("https://github.com/"+location[len("github:"):], ref)
	case strings.HasPrefix(text, "git+"), strings.Contains(text, "://"), strings.HasPrefix(text, "git@"),
		statErr != nil && hasRef, strings.HasSuffix(strings.TrimRight(location, "/"), ".git"):
		return gitSource(strings.TrimPrefix(location, "git+"), ref)
	case statErr == nil:
		absolute, err := filepath.Abs(text)
		if info.IsDir() {
			return source{origin: fromFolder, location: absolute}, err
		}
		return source{origin: fromArchive, location: absolute}, err
	}
	return npmSource(text)
}

// npmSource admits only a package of the registry: npm would run the scripts of
// a folder or a repository.
func npmSource(spec string) (source, error) {
	parts := regexp.MustCompile(`^((?:@[\w][\w.-]*/)?[A-Za-z0-9][\w.-]*)(?:@([\w^~<>=*][\w.^~<>=*|+ -]*))?$`).FindStringSubmatch(spec)
	if parts == nil || regexp.MustCompile(`(?i)\.(tgz|tar\.gz|tar)(@|$)`).MatchString(spec) {
		return source{}, api.Errorf(api.InvalidInput,
			"%q is not a folder or .tgz file that exists, an npm package or a git URL; for a repository, write github:OWNER/NAME or its URL", api.Line(spec, 200))
	}
	s := source{origin: fromNPM, location: parts[1], ref: parts[2]}
	if s.location == eccPackage && s.ref == eccVersion {
		s.integrity = eccIntegrity
	}
	return s, nil
}

func gitSource(location, ref string) (source, error) {
	// Such a long user name is a token.
	const longestUser = 30
	if u, err := url.Parse(location); err == nil && u.User != nil {
		if _, hasPassword := u.User.Password(); hasPassword || len(u.User.Username()) > longestUser {
			return source{}, api.Errorf(api.InvalidInput, "the URL holds a password or token, which would be stored: leave it to git's credential helper, or use ssh")
		}
	}
	if location == "" || location[0] == '-' || strings.Contains(location, "::") && !strings.Contains(location, "://[") || strings.HasPrefix(ref, "-") || strings.ContainsAny(ref, ": ") {
		return source{}, api.Errorf(api.InvalidInput, "write a git source as URL or URL#REF, where REF is a branch, tag or commit")
	}
	if _, err := os.Stat(location); err == nil {
		if location, err = filepath.Abs(location); err != nil {
			return source{}, err
		}
	}
	return source{origin: fromGit, location: location, ref: ref}, nil
}

// name is what the pack is called unless the user says.
func (s source) name() string {
	if s.origin == fromNPM && s.location == eccPackage {
		return ECC
	}
	name := strings.ToLower(path.Base(strings.TrimSuffix(strings.TrimRight(filepath.ToSlash(s.location), "/"), ".git")))
	if s.origin == fromArchive {
		name = regexp.MustCompile(`(-\d+\.\d+\.\d+.*)?\.(tgz|tar\.gz)$`).ReplaceAllString(name, "")
	}
	return strings.Trim(regexp.MustCompile(`[^a-z0-9._]+`).ReplaceAllString(name, "-"), "-._")
}

// checkName keeps a pack's name apart from the levels, which also stand before a colon.
func checkName(name string) error {
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`).MatchString(name) || slices.Contains([]string{"project", "user", "pack", "built-in", "built_in"}, name) {
		return api.Errorf(api.InvalidInput, "%q cannot name a pack: give --name with up to 64 letters, digits and -, other than project, user, pack or built-in", api.Line(name, 80))
	}
	return nil
}
