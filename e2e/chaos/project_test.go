//go:build e2e && linux

package chaos

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// sharedFile has a lane for each caller's children. The user adds lines at its end.
const sharedFile = "shared.txt"

// scripts are what children and checks run. A piece of work is a line in the
// shared file and a file of its own, so that half of one shows.
var scripts = map[string]string{
	".gitignore": "*.tmp\n",
	"made/.keep": "",
	"flow.js":    flowScript,
	// The receipt keeps a child from doing again, and so hiding, work that was lost.
	"work.sh": `# work.sh NAME LANE|end
set -e
rm -f "broken-$1"
receipt=$FAKE_AGENT_STATE/$1
if [ ! -e "$receipt" ]; then
	[ "$2" = end ] && after='$' || after="/^$2\$/"
	grep -qxF "$1." shared.txt || { sed "${after}a $1." shared.txt >shared.tmp && mv shared.tmp shared.txt; }
	echo "$1." >made.tmp
	mv made.tmp "made/$1"
	: >"$receipt"
fi
echo worked
`,
	// The fake agent obeys the command in a failure's output, which is its repair.
	"check.sh": `# check.sh NAME LANE|end
[ -e "made/$1" ] && [ ! -e "broken-$1" ] && exit
echo "!sh sh work.sh $1 $2"
exit 1
`,
	"resolve.sh": `grep -v '^[<=>]\{7\}' shared.txt >shared.tmp && mv shared.tmp shared.txt` + "\n",
}

// project is a repository, and what its user has written there.
type project struct {
	*storm
	dir string

	// saving guards lines, which holds those that were saved in each file.
	saving sync.Mutex
	lines  map[string][]string
	// committing guards commits.
	committing sync.Mutex
	commits    []string
}

func (s *storm) newProject(name string) *project {
	p := &project{storm: s, dir: filepath.Join(s.projectDisk.path, name), lines: map[string][]string{}}
	for file, text := range scripts {
		s.WriteFile(filepath.Join(p.dir, file), text)
	}
	var lanes strings.Builder
	for lane := range callers {
		fmt.Fprintf(&lanes, "lane-%d\nend of lane %[1]d\n\n", lane)
	}
	s.WriteFile(filepath.Join(p.dir, sharedFile), lanes.String())
	s.Git("init", p.dir)
	must(s.t, p.commit())
	return p
}

// beUser saves and commits, as often as the run nudges.
func (p *project) beUser(nudges <-chan int) {
	for job := range nudges {
		if job%4 == 0 {
			p.save(sharedFile)
		}
		if job%40 == 0 {
			_ = p.commit() // The disk may be full, or legate may hold the index.
		}
	}
}

// save appends a line to a file. It reads nothing first, so it cannot itself undo a write of legate's.
func (p *project) save(name string) {
	p.saving.Lock()
	defer p.saving.Unlock()
	line := fmt.Sprintf("user-%d.", p.serial.Add(1))
	file, err := os.OpenFile(filepath.Join(p.dir, name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	if _, err = fmt.Fprintln(file, line); cmp.Or(err, file.Close()) == nil {
		p.lines[name] = append(p.lines[name], line)
		p.count("user: saves")
	}
}

var commitID = regexp.MustCompile(`\b[0-9a-f]{40}\b`)

// commit commits all the user's files.
func (p *project) commit() error {
	p.committing.Lock()
	defer p.committing.Unlock()
	output, err := p.git("add", "--all")
	if err == nil {
		output, err = p.git("-c", "core.abbrev=40", "-c", "maintenance.auto=false", "commit", "--allow-empty", "--message", "Save")
	}
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	p.commits = append(p.commits, commitID.FindString(output))
	p.count("user: commits")
	return nil
}

func (p *project) git(args ...string) (string, error) { return p.execute(p.dir, "git", args...) }

func (s *storm) execute(dir, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, s.Environ()
	output, err := cmd.CombinedOutput()
	return string(output), err
}
