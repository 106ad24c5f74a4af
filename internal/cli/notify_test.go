package cli

import (
	"fmt"
	"io"
	"os"
	"time"
)

// listen stands in for a notify command. It adds its input to the file that
// NOTIFY_TO names, and hangs afterwards if NOTIFY_HANG is set. With an argument, it prints the file.
func listen() {
	file, err := os.OpenFile(os.Getenv("NOTIFY_TO"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		fmt.Fprintln(os.Stderr, "no display with the key", os.Getenv("NOTIFY_KEY"))
		os.Exit(1)
	}
	if len(os.Args) > 1 {
		text, _ := os.ReadFile(file.Name())
		_, _ = os.Stdout.Write(text)
		return
	}
	text, _ := io.ReadAll(os.Stdin)
	_, _ = file.Write(text)
	if os.Getenv("NOTIFY_HANG") != "" {
		time.Sleep(time.Hour)
	}
}

// configure LINE adds a line to config.yaml.
func configure() {
	file, _ := os.OpenFile(os.Getenv("LEGATE_HOME")+"/config.yaml", os.O_APPEND|os.O_WRONLY, 0)
	_, _ = fmt.Fprintln(file, os.Args[1])
}
