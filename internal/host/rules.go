package host

// RuleLayout says where one host finds its rules.
type RuleLayout struct {
	// Global lists the user's own files, by absolute path.
	Global []string
	// Names lists the files looked for in a project's folders, most preferred first.
	Names []string
	// Fallback stands in for Names where none of those is found, in the folder or above it.
	Fallback []string
	// FirstOnly says that only the first of Global, and of Names in each folder, is loaded.
	FirstOnly bool
	// Parents says that the folders above the project's are searched too.
	Parents bool
	// Nested says that a folder's files are loaded once the agent touches a file below it.
	Nested bool
	// Imports says that an @path in a rules file loads that file too.
	Imports bool
	// Folders lists folders of Markdown rules, absolute or within the project. A
	// file there with paths in its front matter applies only to matching files.
	Folders []string
}
