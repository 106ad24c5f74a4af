//go:build e2e && linux

package chaos

import (
	"encoding/binary"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"legate/e2e/harness"
	"legate/internal/api"
)

// blow hands out numbered jobs until there are enough turns, and strikes between them.
func (s *storm) blow() {
	stopAmbush := s.ambush()
	defer stopAmbush()
	jobs, nudges := make(chan int), make(chan int, 1)
	var group sync.WaitGroup
	for lane := range callers {
		group.Go(func() { s.newCaller(lane).serve(jobs) })
	}
	group.Go(func() { s.shared().beUser(nudges) })
	defer group.Wait()
	defer close(nudges)
	defer close(jobs)
	defer s.freeDisks()

	random := rand.New(rand.NewPCG(*seed, 0))
	round := 10 * *storyEvery // Among this many jobs, each kind of fault strikes.
	var killAt, fillAt int
	for job := 0; s.acknowledged.Load() < *turns && !s.t.Failed(); job++ {
		if job%round == 0 {
			killAt, fillAt = job+random.IntN(round/2), job+round/2+random.IntN(round/10)
		}
		switch victim := random.Int(); {
		case s.full.Load() && (s.refused.Load() >= 2*callers || job%round == round-1):
			s.freeDisks()
		case job == fillAt:
			s.fillDisks(job / round)
		case job == killAt || s.full.Load() && victim%32 == 0:
			s.killDaemon(killedAtRandom)
		case job%round == round/2-1:
			s.stallReader()
		case victim%20 == 0:
			s.killAgent(victim / 20)
		}
		select {
		case nudges <- job:
		default:
		}
		select {
		case jobs <- job:
		case <-time.After(5 * time.Second): // Every caller may be waiting for room.
			s.freeDisks()
			jobs <- job
		}
	}
}

// fillDisks fills both disks, legate's or the user's, in turn.
func (s *storm) fillDisks(turn int) {
	for _, disk := range [][]disk{{s.stateDisk, s.projectDisk}, {s.stateDisk}, {s.projectDisk}}[turn%3] {
		disk.fill()
		s.count("disks filled")
	}
	s.refused.Store(0)
	s.full.Store(true)
}

func (s *storm) freeDisks() {
	s.stateDisk.free()
	s.projectDisk.free()
	s.full.Store(false)
}

// The names under which killed daemons are counted.
const killedAtRandom, killedWriting = "killed: daemons", "killed: daemons, as they wrote the user's files"

// killDaemon spares the daemon for the last quarter of the run, so that it has time to leak,
// unless this kind of kill is still due. It asks the socket for the process, since a search would miss the moment.
func (s *storm) killDaemon(counted string) {
	if s.acknowledged.Load() > *turns*3/4 && s.happened(counted) {
		return
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: s.Paths.Socket()})
	if err != nil {
		return // It is dead already.
	}
	defer func() { _ = conn.Close() }()
	raw, err := conn.SyscallConn()
	must(s.t, err)
	must(s.t, raw.Control(func(fd uintptr) {
		peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
		if err == nil && peer.Pid > 0 && syscall.Kill(int(peer.Pid), syscall.SIGKILL) == nil {
			s.count(counted)
		}
	}))
}

func (s *storm) killAgent(victim int) {
	agents := slices.DeleteFunc(s.Processes(), func(p harness.Process) bool { return !strings.HasPrefix(p.Command, s.fake) })
	if len(agents) > 0 && syscall.Kill(agents[victim%len(agents)].PID, syscall.SIGKILL) == nil {
		s.count("killed: agents")
	}
}

// ambush strikes in the milliseconds in which legate writes the shared project, which
// chance would seldom hit. Such a write begins with a new folder, for its staged files.
func (s *storm) ambush() (stop func()) {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	must(s.t, err)
	events := os.NewFile(uintptr(fd), "inotify")
	_, err = syscall.InotifyAddWatch(fd, s.shared().dir, syscall.IN_CREATE)
	must(s.t, err)
	var group sync.WaitGroup
	group.Go(func() {
		random := rand.New(rand.NewPCG(*seed, 1<<63))
		for writes, buffer := 0, make([]byte, 4096); ; {
			var event syscall.InotifyEvent
			if _, err := events.Read(buffer); err != nil {
				return
			} else if _, err := binary.Decode(buffer, binary.NativeEndian, &event); err != nil || event.Mask&syscall.IN_ISDIR == 0 {
				continue
			}
			time.Sleep(time.Duration(random.IntN(1500)) * time.Microsecond)
			if writes%2 == 0 {
				s.shared().save(sharedFile)
				s.count("user: saves, as legate wrote")
			}
			if writes%5 == 0 || !s.happened(killedWriting) {
				s.killDaemon(killedWriting)
			}
			writes++
		}
	})
	return func() { must(s.t, events.Close()); group.Wait() }
}

// stallReader follows a log of megabytes, and stops reading after its first byte.
func (s *storm) stallReader() {
	caller := s.newCaller(0)
	var flood api.Result
	// A daemon that was just killed may still take the call with it.
	s.Eventually("a child to follow", func() bool {
		flood = caller.legate(s.Dir, 0, "run", "--background", "--permission", "readonly", "!stream 10000").Result
		return flood.ID != ""
	})
	s.Eventually("a reader to stall", func() bool {
		unread, output, err := os.Pipe()
		must(s.t, err)
		reader := caller.command(s.t.Context(), s.Dir, "logs", "--follow", flood.ID)
		reader.Stdout = output
		must(s.t, reader.Start())
		must(s.t, output.Close())
		s.release = append(s.release, func() { _, _, _ = reader.Process.Kill(), reader.Wait(), unread.Close() })
		_, err = unread.Read(make([]byte, 1))
		return err == nil
	})
	s.count("readers stalled")
}
