package sandbox

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

const systemTemp = "/tmp"

// tempKind says what a child finds at /tmp.
type tempKind int

const (
	// sharedTemp is the user's own, read-only unless it was granted.
	sharedTemp tempKind = iota
	// overlaidTemp shows the user's files, and keeps writes in memory.
	overlaidTemp
	// replacedTemp is the child's temp folder, without the user's files.
	replacedTemp
)

func tempFolder(work string) string { return filepath.Join(work, "tmp") }

// makeTemp creates a child's temp folder, and returns a name for it that is short
// enough for the sockets that programs make there, where there can be one.
func makeTemp(work string) (string, error) {
	folder := tempFolder(work)
	if info, err := os.Lstat(folder); err == nil && !info.IsDir() {
		_ = os.Remove(folder) // the child's own link, which a mount would follow
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	names, err := shortNames()
	if err != nil {
		return folder, nil
	}
	link := filepath.Join(names, fmt.Sprintf("%.4x", sha256.Sum256([]byte(work))))
	if _, err := os.Stat(link); os.IsNotExist(err) {
		_ = os.Remove(link)
		_ = os.Symlink(folder, link) // checked below, since two starts may race
	}
	if target, _ := os.Readlink(link); target != folder {
		return folder, nil
	}
	return link, nil
}

// shortNames returns this user's private folder of links to temp folders.
func shortNames() (string, error) {
	folder := fmt.Sprint(systemTemp, "/legate-", os.Getuid())
	if runtime.GOOS == "windows" {
		return "", fmt.Errorf("there is no %s", systemTemp)
	}
	_ = os.Mkdir(folder, 0o700)
	if info, err := os.Lstat(folder); err != nil || !info.IsDir() || !isPrivate(info) {
		return "", fmt.Errorf("%s is not a folder of yours alone: remove it", folder)
	}
	sweepShortNames.Do(func() { go removeDeadLinks(folder) })
	return folder, nil
}

var sweepShortNames sync.Once

// removeDeadLinks removes the names of children that have been pruned.
func removeDeadLinks(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		link := filepath.Join(folder, entry.Name())
		if _, err := os.Stat(link); os.IsNotExist(err) {
			_ = os.Remove(link)
		}
	}
}

// appleTempFolders are where Apple's tools write, whatever TMPDIR says.
var appleTempFolders = sync.OnceValue(func() (folders []string) {
	for _, name := range []string{"DARWIN_USER_TEMP_DIR", "DARWIN_USER_CACHE_DIR"} {
		if output, err := exec.Command("/usr/bin/getconf", name).Output(); err == nil {
			folders = append(folders, strings.TrimSpace(string(output)))
		}
	}
	return folders
})
