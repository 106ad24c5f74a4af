// Command legate hands a task to another agent and keeps the conversation.
package main

import (
	"os"

	"legate/internal/cli"
	"legate/internal/sandbox"
)

func main() {
	sandbox.RunHelper()
	os.Exit(cli.Main())
}
