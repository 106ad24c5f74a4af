package proc

import (
	"bytes"
	"os"
)

// Enclosure names the sandbox that this process runs in, by its namespaces. It is
// empty outside one, and on systems other than Linux. Every sandbox that an
// unprivileged program can make there sets no_new_privs.
func Enclosure() string {
	if status, _ := os.ReadFile("/proc/self/status"); !bytes.Contains(status, []byte("NoNewPrivs:\t1")) {
		return ""
	}
	return Namespaces()
}

// Namespaces is equal for two processes that see the same files, network and processes.
func Namespaces() (names string) {
	for _, kind := range []string{"mnt", "net", "pid"} {
		name, _ := os.Readlink("/proc/self/ns/" + kind)
		names += name
	}
	return names
}
