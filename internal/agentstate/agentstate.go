// Package agentstate keeps an agent's state the user's while a confined child
// runs on it. The child gets folders and databases of its own for what it
// writes, and shares only the login, which is never copied. Its conversation is
// linked into the user's folder, where the agent's own resume command finds it.
package agentstate

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/proc"
	"legate/internal/product"
	"legate/internal/sandbox"
)

// State is one agent's state as one child sees it.
type State struct {
	Product product.Product
	// Mechanism is api.ByNone for a child that is not confined.
	Mechanism api.Enforcer
	// Env is the caller's, with the agent's own variables over it. Home stands in for a missing HOME.
	Env  []string
	Home string
	// Declared is the state that the config gives the agent.
	Declared []string
	// Dir is the child's folder, and Project the root of the checkout that it came from.
	Dir, Project string
	// Work is the child's own folder. Private holds those that are swapped in, and
	// is out of its reach, so it cannot put a link in the place of one.
	Work, Private string
}

func (s State) getenv(name string) string { return proc.Getenv(s.Env, name) }

func (s State) expand(paths ...product.Path) []string {
	expanded := product.ExpandAll(paths, cmp.Or(s.getenv("HOME"), s.Home), s.getenv)
	return slices.DeleteFunc(expanded, func(path string) bool { return !filepath.IsAbs(path) })
}

// IsProducts reports whether a path is in the product's own list of state.
func (s State) IsProducts(path string) bool {
	return slices.Contains(s.expand(s.Product.State...), path)
}

// layout returns the product's, and the user's folder that it describes. That is empty if there is none.
func (s State) layout() (layout product.Layout, folder string) {
	layout, _ = s.Product.Layout()
	for _, folder = range s.expand(layout.Folder) {
		break
	}
	return layout, folder
}

// private keeps the agents of one child apart, since their folders have the same names.
func (s State) private() string { return filepath.Join(s.Private, s.Product.Name) }

// swaps reports whether the child gets folders of its own in place of the user's.
func (s State) swaps() bool { return s.Mechanism == api.ByBubblewrap }

// Rules returns what the sandbox must allow and guard. It changes nothing.
// conversation is the one that the child continues, if any.
func (s State) Rules(conversation string) sandbox.Agent {
	rules := sandbox.Agent{
		Readable: s.expand(slices.Concat(s.Product.Secrets(), s.Product.State)...),
		Writable: s.expand(s.Product.State...), Guarded: s.expand(s.Product.Guarded...),
	}
	if layout, folder := s.layout(); folder != "" && s.Mechanism != api.ByNone {
		s.divide(&rules, layout, folder, conversation)
		if runtime.GOOS == "darwin" { // a renewed login is saved there
			rules.Writable = append(rules.Writable, s.expand("~/Library/Keychains/")...)
		}
	} else {
		rules.Undivided = len(rules.Writable) > 0
	}
	rules.Writable = append(rules.Writable, s.Declared...)
	for _, own := range s.Declared {
		for _, other := range product.All() { // an agent that is given another's folder is an adapter for it
			if slices.Contains(s.expand(other.Home), filepath.Clean(own)) {
				rules.Readable = append(rules.Readable, s.expand(other.Secrets()...)...)
			}
		}
	}
	return rules
}

func (s State) divide(rules *sandbox.Agent, layout product.Layout, folder, conversation string) {
	rules.Guarded = append(rules.Guarded, within(folder, layout.Guarded...)...)
	rules.Watched, rules.Folder = within(folder, layout.Watched...), folder
	if s.swaps() {
		rules.Swapped, rules.Scratch = map[string]string{}, s.expand(layout.Scratch...)
		for _, name := range layout.Private {
			rules.Swapped[filepath.Join(folder, name)] = filepath.Join(s.private(), name)
		}
	}
	if layout.InPlace {
		rules.Writable = append(within(folder, layout.Login...), s.expand(layout.Writable...)...)
		if !s.swaps() {
			rules.Writable = append(rules.Writable, s.expand(layout.Scratch...)...)
			for _, name := range layout.Private {
				rules.Writable = append(rules.Writable, within(folder, name+"/")...)
			}
		}
		return
	}
	if s.Mechanism == api.ByLandlock {
		return // it cannot keep a path read-only inside a writable one
	}
	rules.Guarded = append(rules.Guarded, within(folder, layout.Managed...)...)
	entries, _ := os.ReadDir(folder) // it is missing before the agent's first run
	for _, entry := range entries {
		isLogin := slices.ContainsFunc(layout.Login, func(pattern string) bool {
			matches, _ := filepath.Match(pattern, entry.Name())
			return matches
		})
		if !isLogin && !slices.Contains(layout.Private, entry.Name()) {
			rules.Sealed = append(rules.Sealed, filepath.Join(folder, entry.Name()))
		}
	}
	if !s.swaps() {
		rules.Sealed = append(rules.Sealed, s.otherConversations(layout, folder, conversation)...)
	}
}

// within joins each name to the folder. A name that ends in "/" stays marked as a folder.
func within(folder string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		if paths[i] = filepath.Join(folder, name); strings.HasSuffix(name, "/") {
			paths[i] += string(filepath.Separator)
		}
	}
	return paths
}

// Variables returns those that move the agent's databases to the child's own.
func (s State) Variables() []string {
	if path := s.database(); path != "" {
		layout, _ := s.layout()
		return []string{layout.DatabaseVariable + "=" + path}
	}
	return nil
}

// ResumeCommand completes the agent's own command for a conversation that only the child's database holds.
func (s State) ResumeCommand(command string) string {
	if layout, _ := s.layout(); layout.Database != "" && s.database() != "" {
		return layout.DatabaseVariable + "='" + strings.ReplaceAll(s.database(), "'", `'\''`) + "' " + command
	}
	return command
}

// Origin is where a child's conversation comes from.
type Origin struct {
	// Resume and Fork are as in driver.Spec.
	Resume, Fork string
	// ForkWork is the work folder of the child that is forked.
	ForkWork string
}

// Prepare gives the child what it needs of the user's state, before its agent starts.
func (s State) Prepare(from Origin) error {
	layout, folder := s.layout()
	if folder == "" {
		return nil
	}
	if s.Mechanism != api.ByNone {
		for _, path := range s.expand(s.Product.State...) {
			_ = os.MkdirAll(path, 0o700) // the agent says so if it needs one that is missing
		}
		for seed, text := range layout.Seeds {
			for _, path := range s.expand(seed) {
				if _, err := os.Lstat(path); os.IsNotExist(err) {
					_ = os.WriteFile(path, []byte(text), 0o600)
				}
			}
		}
	}
	err := s.prepareDatabase(layout, folder, from)
	if err == nil && !s.swaps() {
		err = s.Publish(from.Resume) // an earlier turn may have had folders of its own
	} else if err == nil && len(layout.Transcripts) > 0 {
		err = s.bringIn(layout, folder, from)
	}
	if err != nil {
		return api.Errorf(api.Internal, "cannot prepare the state of %s for the child: %v", s.Product.Title, err)
	}
	return nil
}
