package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	RunKeeper()
	if len(os.Args) > 2 && os.Args[1] == "act" {
		if err := act(os.Args[2], os.Args[3:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(3)
		}
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

func acting(args ...string) Command {
	return Command{Argv: append([]string{Self(), "act"}, args...)}
}

// act is the program under the keeper.
func act(part string, args []string) error {
	switch part {
	case "env":
		aside, _ := io.ReadAll(os.NewFile(3, "aside"))
		fmt.Println(os.Environ(), len(aside))
	case "fail":
		return errors.New(strings.Repeat("x", 1<<20) + "last words")
	case "polite":
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGTERM)
		fmt.Println(os.Getpid())
		<-signals
		return os.WriteFile(args[0], nil, 0o600)
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		fmt.Println(os.Getpid())
		time.Sleep(time.Minute)
	case "detach": // leaves a stubborn process in another session, holding stdout
		child := exec.Command(Self(), "act", "stubborn")
		child.Stdout, child.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
		if err := child.Start(); err != nil {
			return err
		}
		_, _ = io.ReadAll(os.Stdin)
	case "daemon":
		p, err := Start(acting("detach"))
		if err != nil {
			return err
		}
		_, _ = io.Copy(os.Stdout, p.Stdout())
	case "deleted":
		if err := errors.Join(os.Remove(Self()), Pin(args[0])); err != nil {
			return err
		}
		_, err := Output(context.Background(), Start, acting("nothing"), nil)
		return err
	}
	return nil
}

func start(t *testing.T, command Command) Process {
	t.Helper()
	p, err := Start(command)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func readPID(t *testing.T, from io.Reader) int {
	t.Helper()
	line, _ := bufio.NewReader(from).ReadString('\n')
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func TestTheWholeTreeEnds(t *testing.T) {
	endings := map[string]func(Process){
		"on Close":                     Process.Close,
		"when the first process exits": func(p Process) { _ = p.Stdin().Close() },
		"when the keeper is told to":   func(p Process) { _ = syscall.Kill(p.PID(), syscall.SIGTERM) },
	}
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := start(t, acting("detach"))
			detached := readPID(t, p.Stdout())
			if !Descends(detached, p.PID()) || Descends(os.Getpid(), p.PID()) {
				t.Error("Descends does not follow the tree")
			}
			end(p)
			if _, err := io.ReadAll(p.Stdout()); err != nil {
				t.Error(err)
			}
			<-p.Done()
			if alive(detached) {
				t.Error("the detached process survived")
			}
		})
	}
}

func TestATreeIsFoundWithoutTheKernelsLists(t *testing.T) {
	t.Parallel()
	p := start(t, acting("detach"))
	detached := readPID(t, p.Stdout())
	if got, want := descendants(p.PID(), searchedChildren()), []int{parentOf(detached), detached}; !slices.Equal(got, want) {
		t.Errorf("found %v, want %v", got, want)
	}
}

func TestTheTreeEndsWhenItsMakerIsKilled(t *testing.T) {
	t.Parallel()
	daemon := exec.Command(Self(), "act", "daemon")
	stdout, _ := daemon.StdoutPipe()
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	detached := readPID(t, stdout)
	_ = daemon.Process.Kill()
	_ = daemon.Wait()
	for deadline := time.Now().Add(30 * time.Second); alive(detached); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the detached process survived")
		}
	}
}

func TestCloseIsGentleFirst(t *testing.T) {
	farewell := filepath.Join(t.TempDir(), "farewell")
	p := start(t, acting("polite", farewell))
	readPID(t, p.Stdout())
	p.Close()
	if _, err := os.Stat(farewell); err != nil || p.Err() != nil {
		t.Fatal(err, p.Err())
	}
}

func TestAKilledKeeperIsAFailure(t *testing.T) {
	p := start(t, acting("stubborn"))
	readPID(t, p.Stdout())
	_ = syscall.Kill(p.PID(), syscall.SIGKILL)
	<-p.Done()
	if err := p.Err(); err == nil || !strings.Contains(err.Error(), "keeper died") {
		t.Fatal(err)
	}
}

func TestOnlyTheCommandGetsTheEnvironment(t *testing.T) {
	command := acting("env")
	command.Env, command.Aside = []string{"KEY=old", "KEY=hunter2\xff"}, make([]byte, 1<<20)
	output, err := Output(t.Context(), Start, command, nil)
	if string(output) != "[KEY=hunter2\xff] 1048576\n" {
		t.Fatalf("got %q, %v", output, err)
	}
	command.Argv = acting("polite", os.DevNull).Argv
	p := start(t, command)
	for _, file := range []string{"cmdline", "environ"} {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.PID(), file))
		if err != nil || strings.Contains(string(text), "hunter2") {
			t.Errorf("the keeper's %s: %q, %v", file, text, err)
		}
	}
}

func TestAFailureKeepsItsStatusAndTheEndOfStderr(t *testing.T) {
	_, err := Output(t.Context(), Start, acting("fail"), nil)
	exit, ok := errors.AsType[*ExitError](err)
	if !ok || exit.Code != 3 || !strings.HasSuffix(err.Error(), "last words") || len(err.Error()) > 2*stderrKept {
		t.Fatalf("%.200v", err)
	}
}

func TestStartNamesWhatIsWrong(t *testing.T) {
	garbage := filepath.Join(t.TempDir(), "garbage")
	if err := os.WriteFile(garbage, []byte("no program"), 0o700); err != nil {
		t.Fatal(err)
	}
	for want, command := range map[string]Command{
		"empty":             {},
		"not found":         {Argv: []string{"absent"}},
		"in /absent":        {Argv: []string{Self()}, Dir: "/absent"},
		"exec format error": {Argv: []string{"./garbage"}, Dir: filepath.Dir(garbage)},
		"NUL":               {Argv: []string{Self()}, Env: []string{"A=\x00"}},
	} {
		if _, err := Start(command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAFailedPreparationLeavesNoKeeper(t *testing.T) {
	before, refusal := survivors(0), errors.New("refused")
	var during []int
	_, err := StartPrepared(func() (Command, error) {
		during = survivors(0)
		return Command{}, refusal
	})
	if after := survivors(0); !errors.Is(err, refusal) || len(during) != len(before)+1 || !slices.Equal(after, before) {
		t.Errorf("got %v, with the processes %v, then %v, then %v", err, before, during, after)
	}
}

func TestADeletedProgramStillStartsItself(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "program")
	if err := copyImage(program, time.Now()); err != nil {
		t.Fatal(err)
	}
	if _, err := Output(t.Context(), Start, Command{Argv: []string{program, "act", "deleted", dir}}, nil); err != nil {
		t.Fatal(err)
	}
}

func TestStdoutEndsThoughAStrangerHoldsIt(t *testing.T) {
	reader, writer, _ := os.Pipe()
	defer closeAll(reader, writer)
	_, _ = writer.WriteString("last")
	out := &outputReader{file: reader}
	go out.drain()
	if text, err := io.ReadAll(out); string(text) != "last" || err != nil {
		t.Fatal(string(text), err)
	}
}

func TestLookPathPassesOverRelativeFolders(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := errors.Join(os.WriteFile("tool", nil, 0o700), os.WriteFile("text", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if path, _ := LookPath("tool", []string{"PATH=/absent", "PATH=.:" + dir}); path != filepath.Join(dir, "tool") {
		t.Errorf("found %q", path)
	}
	for pair := range slices.Chunk([]string{"tool", ".:", "text", dir}, 2) {
		if _, err := LookPath(pair[0], []string{"PATH=" + pair[1]}); !errors.Is(err, exec.ErrNotFound) {
			t.Errorf("%q: %v", pair, err)
		}
	}
}

func FuzzParseParent(f *testing.F) {
	f.Add("a) S 1 (b", uint16(7))
	f.Fuzz(func(t *testing.T, name string, parent uint16) {
		if got := parseParent(fmt.Appendf(nil, "12 (%s) S %d 12 12\n", name, parent)); got != int(parent) {
			t.Fatalf("got %d, want %d", got, parent)
		}
	})
}

func TestPinWaitsForTheTreesOfItsPredecessor(t *testing.T) {
	dir := t.TempDir()
	defer pinned.Store(nil)
	if err := Pin(dir); err != nil {
		t.Fatal(err)
	}
	process := start(t, Command{Argv: []string{"/bin/sh", "-c", "trap '' TERM; echo $$; while :; do :; done"}, Dir: "/"})
	pid := readPID(t, process.Stdout())
	go process.Close()
	if err := Pin(dir); err != nil || alive(pid) {
		t.Errorf("Pin returned %v while the tree was alive: %t", err, alive(pid))
	}
}
