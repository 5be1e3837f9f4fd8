package host

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/fnv"
)

// Cursor is how far a session has been read. The zero value is the start.
type Cursor struct {
	// Offset is a byte offset in a file, or a position in a database.
	Offset int64 `json:"offset"`
	// Mark identifies what lies before Offset, so that a rewrite is noticed.
	Mark uint64 `json:"mark,omitzero"`
	// Damaged counts records that were skipped because they do not parse.
	Damaged int `json:"damaged,omitzero"`
	// State is the adapter's own; see [WithState]. It is stored, so it must stay
	// small and hold none of the session's text.
	State json.RawMessage `json:"state,omitzero"`
	// Seen is for hosts that write a record twice.
	Seen Seen `json:"-"`
	// Sparse asks only for the talk and the latest measured size. An adapter may then pass over
	// calls and results, so counts and estimates are void, and the read cannot be resumed.
	Sparse bool `json:"-"`
	// Doubtful says that a sparse read met something that only a full one can make sense of.
	Doubtful bool `json:"-"`
}

// WithState runs read with the adapter's state from cur, and puts it back afterwards.
func WithState[S any](cur *Cursor, read func(*S) error) error {
	var state S
	if len(cur.State) > 0 && json.Unmarshal(cur.State, &state) != nil {
		return ErrRewritten
	}
	readErr := read(&state)
	saved, err := json.Marshal(&state)
	if err != nil {
		return fmt.Errorf("save reader state: %w", err)
	}
	cur.State = saved
	return readErr
}

// Seen is the set of record ids read so far. It grows with the session, so it is
// stored apart from the cursor and loaded only if it is asked.
type Seen struct {
	// Load gives the Added bytes of all earlier reads. It may be nil.
	Load func() []byte
	// Added is the ids of this read, packed.
	Added []byte

	earlier []byte
	added   map[uint64]struct{}
	asked   int
}

const packedID = 8

// Add puts id in the set.
func (s *Seen) Add(id []byte) {
	s.Added = binary.LittleEndian.AppendUint64(s.Added, Hash(id))
	if s.added != nil {
		s.added[Hash(id)] = struct{}{}
	}
}

// Has reports whether id was added, in this read or an earlier one.
func (s *Seen) Has(id []byte) bool {
	// Putting the earlier ids in the set costs about as much as scanning them this often.
	const scans = 64
	if s.added == nil {
		s.added = make(map[uint64]struct{})
		s.index(s.Added)
		if s.Load != nil {
			s.earlier = s.Load()
		}
	}
	if s.asked++; s.asked == scans {
		s.index(s.earlier)
		s.earlier = nil
	}
	sum := Hash(id)
	_, ok := s.added[sum]
	return ok || bytes.Contains(s.earlier, binary.LittleEndian.AppendUint64(nil, sum))
}

func (s *Seen) index(packed []byte) {
	for ; len(packed) >= packedID; packed = packed[packedID:] {
		s.added[binary.LittleEndian.Uint64(packed)] = struct{}{}
	}
}

// Hash is a digest that is the same in every run, for marks and short ids.
func Hash(b []byte) uint64 {
	h := fnv.New64a()
	h.Write(b)
	return h.Sum64()
}
