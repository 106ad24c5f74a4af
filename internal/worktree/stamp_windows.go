package worktree

import "os"

func stampOf(path string) stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}
	}
	at := info.ModTime().UnixNano()
	return stamp{Size: info.Size(), Modified: at, Changed: at, Mode: info.Mode()}
}

func readable(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil
}

const openFlags = 0
