package host

import "runtime"

// ServerCommand gives the program and arguments by which a host starts the MCP
// server. Hosts use no shell for that, and it takes one to outlive a move of the binary.
func ServerCommand(exe string) (program string, args []string) {
	if runtime.GOOS == "windows" {
		return exe, []string{"mcp"}
	}
	return "/bin/sh", []string{"-c", Command(exe, "mcp")}
}
