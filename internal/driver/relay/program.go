package relay

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
	"legate/internal/driver"
)

// program is the transport to a server with a command. Unlike the SDK's, it
// passes over the lines that such servers log between their messages.
type program driver.MCPServer

func (p program) Connect(ctx context.Context) (mcp.Connection, error) {
	command := exec.Command(p.Command[0], p.Command[1:]...)
	command.Stderr, command.Env = os.Stderr, append(os.Environ(), driver.MCPServer(p).Variables()...)
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := cmp.Or(inputErr, outputErr, command.Start()); err != nil {
		return nil, err
	}
	messages, filtered := io.Pipe()
	go func() {
		lines := bufio.NewScanner(output)
		for lines.Buffer(nil, api.MaxLine); lines.Scan(); {
			if line := bytes.TrimSpace(lines.Bytes()); bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
				_, _ = filtered.Write(append(bytes.Clone(line), '\n')) // It fails once the relay has ended.
			}
		}
		err := lines.Err()
		if err == nil {
			err = cmp.Or(command.Wait(), errors.New("the server exited"))
		}
		_ = filtered.CloseWithError(err)
	}()
	return (&mcp.IOTransport{Reader: messages, Writer: input, MaxLineLength: api.MaxLine}).Connect(ctx)
}
