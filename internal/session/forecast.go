package session

import (
	"math"
	"time"
)

// Pace is how fast a session's context grows.
type Pace struct {
	// Steps, Growth and Seconds are sums over model requests, in which older ones fade.
	Steps   float64   `json:"steps,omitzero"`
	Growth  float64   `json:"growth,omitzero"`
	Seconds float64   `json:"seconds,omitzero"`
	Last    time.Time `json:"last,omitzero"`
}

// The forecast's constants, fitted on real sessions.
const (
	fade        = 0.95
	usualGrowth = 800 // tokens a request
	priorSteps  = 12
	// One huge read says little about the next request.
	largestGrowth = 4000
	minSteps      = 3
	// A longer gap is somebody away from the keyboard.
	longestStep = 5 * time.Minute
)

func (p *Pace) restart(at time.Time) { p.Last = at }

func (p *Pace) step(growth int, at time.Time) {
	if growth >= 0 {
		p.Steps = p.Steps*fade + 1
		p.Growth = p.Growth*fade + float64(min(growth, largestGrowth))
		p.Seconds *= fade
		if !p.Last.IsZero() {
			p.Seconds += min(max(at.Sub(p.Last), 0), longestStep).Seconds()
		}
	}
	p.Last = at
}

// Forecast is the model requests left until compaction. Low to High is an 80% range.
type Forecast struct {
	Steps int `json:"steps"`
	Low   int `json:"low"`
	High  int `json:"high"`
	// Minutes is nil if the records carry no times.
	Minutes *int `json:"minutes"`
}

// Forecast says when the context will reach compactsAt. It is nil until there is evidence.
func (s *State) Forecast(compactsAt int) *Forecast {
	p := s.Pace
	if p.Steps < minSteps || compactsAt <= 0 || !s.Exact() {
		return nil
	}
	growth := (p.Growth + usualGrowth*priorSteps) / (p.Steps + priorSteps)
	steps := float64(max(0, compactsAt-s.Tokens())) / growth
	// The fewer the steps, the more one large result can change their number.
	spread := 1.6 + 2/math.Sqrt(steps+1)
	f := &Forecast{Steps: int(math.Ceil(steps)), Low: int(steps / spread), High: int(math.Ceil(steps * spread))}
	if p.Seconds > 0 {
		f.Minutes = new(int(math.Round(steps * p.Seconds / p.Steps / 60)))
	}
	return f
}
