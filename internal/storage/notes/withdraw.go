package notes

import "context"

// Withdraw records that words no longer hold, whether or not they were ever an entry, and returns the record.
func (f Folder) Withdraw(ctx context.Context, gone Entry) (Entry, error) {
	if err := gone.prepare(); err != nil {
		return Entry{}, err
	}
	ending := Entry{ID: gone.ID, Kind: gone.Kind, Text: gone.Text, Author: gone.Author, At: gone.At, ByAgent: gone.ByAgent, Retires: gone.ID}
	_, err := record(ctx, f, func(*register) ([]Entry, error) { return []Entry{ending}, nil })
	return ending, err
}

// Withdrawn gives the records of what has been retired or withdrawn, and not pinned again, oldest first.
func (f Folder) Withdrawn() (records []Entry, err error) {
	text, err := f.readText(durableFile, MaxFile)
	known := replay(text)
	for _, id := range known.order {
		if record := known.latest[id]; record.Retires == id {
			records = append(records, record)
		}
	}
	return records, unlessMissing(err)
}
