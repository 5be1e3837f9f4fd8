package web

import (
	"context"
	"sync"
	"time"
)

// chore is slow work that is done when somebody asks, and not before. It goes on if they leave.
type chore struct {
	work func(ctx context.Context, report func(done, total int)) error
	// fresh is how long its result holds, and patience how long a request waits for it.
	fresh, patience time.Duration
	wanted          chan struct{}

	mu sync.Mutex
	// done is nil unless a run is under way, and closes at its end.
	done     chan struct{}
	progress progress
	ended    time.Time
	err      error
}

type progress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}

func newChore(fresh, patience time.Duration, work func(context.Context, func(done, total int)) error) *chore {
	return &chore{work: work, fresh: fresh, patience: patience, wanted: make(chan struct{}, 1)}
}

func (c *chore) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.wanted:
		}
		err := c.work(ctx, func(done, total int) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.progress = progress{done, total}
		})
		c.mu.Lock()
		close(c.done)
		c.done, c.ended, c.err = nil, time.Now(), err
		c.mu.Unlock()
	}
}

// refresh starts a run if one is due, and gives it a moment to finish. It returns how far that is, or else how the last one ended.
func (c *chore) refresh() (running *progress, err error) {
	c.mu.Lock()
	if c.done == nil && time.Since(c.ended) > c.fresh {
		c.done, c.progress = make(chan struct{}), progress{}
		c.wanted <- struct{}{}
	}
	done := c.done
	c.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-time.After(c.patience):
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done != nil {
		return new(c.progress), nil
	}
	return nil, c.err
}
