package storage

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Area is one file or folder of the store. Every path in the store is made from one.
type Area int

// The areas of the data folder.
const (
	Sessions    Area = iota // what was done for each session
	Routes                  // the limits that refusals taught
	Identities              // which projects there are, and which of them this user trusts
	Signposts               // what leads from a folder to its project
	Trusted                 // the paths that this user approved, before a project was a repository
	Projects                // the notes of projects that are no workspace
	Groups                  // each group chat's own state and rules
	Spills                  // results and messages that were moved out of a context
	Copies                  // notes of rescue copies, until they are resumed or expire
	Outbox                  // jobs that wait for the worker
	Installed               // what init changed in other programs' files
	Receipts                // which binary each installation runs
	Fired                   // when each hook last ran
	NoteLocks               // locks on notes; in the cache, their deletion would let two writers in at once
	Index                   // the search index, which outlives the hosts' transcripts
	SentinelLog             // what was done about Willow's words
	LastUpkeep              // when the daily chores last ran
	LastWatch               // when a watcher last ran
	Token                   // what lets a browser into the dashboard
	faultLog
	crashLog

	// The areas of the cache.

	Snapshots // sessions, as far as they have been read
	Origins   // which session holds the history before a compaction
	Callers   // which session is making a call to our tools
	Catalog   // what a listing shows of each session
	Locks
)

const day = 24 * time.Hour

// routeLife is how long a lesson about a route holds. Providers raise their limits, and nothing would tell us.
const routeLife = 30 * day

var areas = [...]struct {
	name, suffix string
	// version is the format of the area's documents.
	version int
	// keep is how long a file stays after its last change; 0 is for ever.
	keep time.Duration
}{
	Sessions:    {name: "sessions", suffix: ".json", version: 2, keep: 180 * day},
	Routes:      {name: "routes", suffix: ".json", version: 1, keep: routeLife},
	Identities:  {name: "identities", suffix: ".json", version: 1},
	Signposts:   {name: "signposts", suffix: ".json", version: 1},
	Trusted:     {name: "trusted", version: 1},
	Projects:    {name: "projects"},
	Groups:      {name: "groups"},
	Spills:      {name: "spills"},
	Copies:      {name: "copies", suffix: ".json", version: 1},
	Outbox:      {name: "outbox", suffix: ".json", version: 1},
	Installed:   {name: "installed"},
	Receipts:    {name: "receipts", suffix: ".json", version: 1},
	Fired:       {name: "fired"},
	NoteLocks:   {name: "locks"},
	Index:       {name: "recall.sqlite"},
	SentinelLog: {name: "sentinel.log"},
	LastUpkeep:  {name: "upkeep.last"},
	LastWatch:   {name: "watch.last"},
	Token:       {name: "serve.token"},
	faultLog:    {name: "faults.jsonl"},
	crashLog:    {name: "crashes.log"},
	Snapshots:   {name: "sessions", suffix: ".json", version: 4, keep: 30 * day},
	Origins:     {name: "origins", version: 1, keep: 30 * day},
	Callers:     {name: "callers", version: 1, keep: day},
	Catalog:     {name: "catalog", suffix: ".json", version: 1, keep: 30 * day},
	Locks:       {name: "locks"},
}

// Path gives an area's path, or that of something in it.
func (s Store) Path(area Area, elem ...string) string {
	root := s.Data
	if area >= Snapshots {
		root = s.Cache
	}
	return filepath.Join(root, areas[area].name, filepath.Join(elem...))
}

// Document gives the named document of an area.
func (s Store) Document(area Area, name string) *Document {
	return &Document{Path: s.Path(area, name+areas[area].suffix), Version: areas[area].version}
}

// Snapshot gives the document that says how far a session has been read. Its value must be a pointer.
func (s Store) Snapshot(name string) *Document {
	return &Document{Path: s.Path(Snapshots, name+".state"), Version: areas[Snapshots].version, Cache: true, packed: true}
}

// Documents lists an area's documents, in the order of their names.
func (s Store) Documents(area Area) []*Document {
	entries, _ := os.ReadDir(s.Path(area)) // a folder that is not there holds none
	var documents []*Document
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), areas[area].suffix); ok {
			documents = append(documents, s.Document(area, name))
		}
	}
	return documents
}

// DeleteNamed deletes an area's files whose names start with one of the prefixes.
func (s Store) DeleteNamed(area Area, prefixes ...string) (err error) {
	entries, _ := os.ReadDir(s.Path(area))
	for _, entry := range entries {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry.Name(), prefix) }) {
			err = errors.Join(err, os.Remove(s.Path(area, entry.Name())))
		}
	}
	return err
}

// Sweep deletes the files that have outlived their area's time, and idle locks.
func (s Store) Sweep(now time.Time) error {
	s.sweepLocks()
	var errs []error
	for area, about := range areas {
		if about.keep > 0 {
			_, err := Expire(s.Path(Area(area)), now.Add(-about.keep))
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
