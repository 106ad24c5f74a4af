package old

import (
	"os"
	"time"
)

func changeTime(path string) (at time.Time, folder bool, err error) {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}, false, err
	}
	return info.ModTime(), info.IsDir(), nil
}
