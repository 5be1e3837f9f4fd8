package claude

import "bytes"

// prune leaves out what the reader has no use for, which is over half of a transcript.
func (r *reader) prune(kind, line []byte) []byte {
	const ownPart = 4 << 10 // what follows repeats the sub-agent's whole history
	switch string(kind) {
	case "user":
		return withoutDetails(line)
	case "progress":
		if !r.Delegated.MayPick(line[:min(len(line), ownPart)], editMarks()...) {
			return nil
		}
	case "api-request-blob", "api-request-shape", "file-history-snapshot":
		return nil
	}
	return line
}

// withoutDetails cuts out what the host keeps for its own screen beside the result of a read, an edit, a
// search or a command: the output again, and whole files. Within a string these marks would be escaped.
func withoutDetails(line []byte) []byte {
	const (
		key, next = `,"toolUseResult":{"`, `,"sourceToolAssistantUUID":"`
		tail      = 1 << 10 // bytes, more than follow the details
	)
	start := find(line, []byte(key))
	if start < 0 {
		return line
	}
	switch first, _, _ := bytes.Cut(line[start+len(key):], []byte(`"`)); string(first) {
	case "filePath", "type", "stdout", "mode":
		from := max(start, len(line)-tail)
		if end := find(line[from:], []byte(next)); end >= 0 {
			return append(line[:start], line[from+end:]...)
		}
	}
	return line
}

// find looks for a key by its first U, since a search is fastest for a rare first byte.
func find(line, key []byte) int {
	rare := bytes.IndexByte(key, 'U')
	if at := bytes.Index(line, key[rare:]) - rare; at >= 0 && bytes.HasPrefix(line[at:], key) {
		return at
	}
	return -1
}
