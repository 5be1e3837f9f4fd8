// Package setup changes other programs' settings so that the change can be shown
// first and undone exactly.
package setup

// Edit is one change to one file.
type Edit struct {
	Path string
	// About says what the change is, such as "hooks and status line".
	About string
	// Add returns doc with the change made. doc is nil if the file does not exist.
	// Adding twice is adding once, and an older form of the change is replaced.
	Add func(doc []byte) ([]byte, error)
	// Remove returns doc without the change, keeping all else. Nil deletes the file.
	Remove func(doc []byte) ([]byte, error)
}

// File is the edit that writes a file that is wholly ours.
func File(path, about string, content []byte) Edit {
	return Edit{
		Path:   path,
		About:  about,
		Add:    func([]byte) ([]byte, error) { return content, nil },
		Remove: func([]byte) ([]byte, error) { return nil, nil },
	}
}
