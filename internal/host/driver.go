package host

// Driver is a host that can run another host as its agent, with the user's hooks for that host in place.
type Driver interface {
	// Adopt corrects another host's call, if this host is driving the session: nobody sits at that one's terminal.
	Adopt(call *Call)
}

// Sharer is a host whose workspaces' memory folders can be searched by group chats.
type Sharer interface {
	// SharesMemory is false only if groups are ruled out.
	SharesMemory() bool
}

// Seeder is a host that starts a workspace with rules files of its own writing.
type Seeder interface {
	// Templates gives the text of those files, or nothing if the host's program cannot be found.
	Templates() string
}
