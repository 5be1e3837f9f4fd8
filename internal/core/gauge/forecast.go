package gauge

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

// The forecast's constants. Those of growth and range were fitted on the stretches
// of real sessions that end at 100,000 to 300,000 tokens.
const (
	fade = 0.96
	// A session with little history is taken to grow as most do.
	usualGrowth = 700 // tokens a request
	priorSteps  = 3
	// One large step says little about the next, least of all when it read files.
	largestGrowth = 3000
	largestRead   = 1000
	// burst puts back the large steps, which will come but cannot be foreseen.
	burst = 1.19
	// The same work fills the finer tokenizer's context faster than its capped steps show.
	finerBurst = 1.47
	// Agents read most while the context is young. Growth falls with the square root of its size, within these bounds.
	youngContext, usualContext, oldContext = 80_000, 125_000, 160_000

	// minSteps is the faded sum of three steps.
	minSteps = 2.5
	// A longer gap is somebody away from the keyboard.
	longestStep = 5 * time.Minute
)

func (p *Pace) restart(at time.Time) { p.Last = at }

func (p *Pace) step(growth int, reads bool, at time.Time) {
	if reads {
		growth = min(growth, largestRead)
	}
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

func (p *Pace) mean() float64 { return (p.Growth + usualGrowth*priorSteps) / (p.Steps + priorSteps) }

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
	steps := float64(max(0, compactsAt-s.Tokens()-s.Recounted())) / s.growth(compactsAt)
	// One large result can cut the steps short, the more so the fewer they are.
	const spread, shortcut = 1.85, 1.0
	f := &Forecast{
		Steps: int(math.Round(steps)),
		Low:   int(steps / (spread + shortcut/math.Sqrt(steps+1))),
		High:  int(math.Ceil(steps * spread)),
	}
	if steps > 0 {
		f.Steps = max(f.Steps, 1)
	}
	if p.Seconds > 0 {
		f.Minutes = new(int(math.Round(steps * p.Seconds / p.Steps / 60)))
	}
	return f
}

// growth is the tokens that a request can be expected to add, on the way to target.
func (s *State) growth(target int) float64 {
	// The step under way can only grow, so it counts once it has passed the mean.
	running := s.Pace
	running.step(s.Tokens()-s.Live.Input, s.Live.Reads, running.Last)
	recent := max(s.Pace.mean(), running.mean())
	midway := min(max((s.Tokens()+target)/2, youngContext), oldContext)
	recent *= math.Sqrt(usualContext / float64(midway))
	if tokenizerFor(s.Facts.Model) == finerClaudeTokenizer() {
		return recent * finerBurst
	}
	return recent * burst
}

// Recounted is how many tokens early the host will compact, because it counts some twice.
// The running turn may or may not end first, so half of its share is taken.
func (s *State) Recounted() int { return s.Live.Recounted + s.Live.Recounting/2 }
