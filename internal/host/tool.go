package host

import (
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// IsOwnTool reports whether a tool's name, with any prefix that its host adds, is one of ctxkeel's.
func IsOwnTool(name string) bool {
	return strings.Contains(name, "ctxkeel") || strings.Contains(name, "session_state_")
}

// TaskStatus translates the status of an item in a task list. The hosts all use the same words.
func TaskStatus(word string) event.TaskStatus {
	switch word {
	case "in_progress":
		return event.TaskActive
	case "completed":
		return event.TaskDone
	case "cancelled":
		return event.TaskDropped
	}
	return event.TaskOpen
}
