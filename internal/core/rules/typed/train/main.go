// Train fits the scorer's weights to the model-written lines in examples/.
// They go to the file named. Run it with go generate.
package main

import (
	"embed"
	"fmt"
	"io/fs"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed/score"
)

// A file's name is the label of its lines: rule, fact or other.
//
//go:embed examples/*.txt
var files embed.FS

const (
	epochs = 60
	rate   = 0.06
	decay  = 0.015
	hidden = 0.25 // the share of words hidden at each step, so that classes learn to stand in for them
)

type example struct {
	words    []score.Word
	question bool
	yes      bool
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: train FILE")
	}
	weights, err := train()
	if err == nil {
		err = os.WriteFile(os.Args[1], weights, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func train() ([]byte, error) {
	var lasting, facts []example
	for _, label := range []string{"rule", "fact", "other"} {
		text, err := fs.ReadFile(files, "examples/"+label+".txt")
		if err != nil {
			return nil, fmt.Errorf("read examples: %w", err)
		}
		for line := range strings.Lines(string(text)) {
			line = strings.TrimSpace(line)
			words, question := score.Words(nil, line), strings.HasSuffix(line, "?") || strings.HasSuffix(line, "？")
			lasting = append(lasting, example{words, question, label != "other"})
			if label != "other" {
				facts = append(facts, example{words, false, label == "fact"})
				continue
			}
			for clause := range score.Clauses(words) {
				lasting = append(lasting, example{clause, question, false})
			}
		}
	}
	return slices.Concat([]byte(score.Header), fit(lasting, true), fit(facts, false)), nil
}

// fit is logistic regression by stochastic gradient descent, from a fixed seed.
func fit(examples []example, ramble bool) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	weights := make([]float64, score.TableSize)
	var words []score.Word
	var features []uint16
	for epoch := range epochs {
		step := rate * float64(epochs-epoch) / epochs
		for _, i := range random.Perm(len(examples)) {
			e := examples[i]
			words = append(words[:0], e.words...)
			if ramble {
				words = rambling(random, words, e, examples[random.IntN(len(examples))])
			}
			for j := range words {
				if random.Float64() < hidden {
					words[j].Hash = 0
				}
			}
			features = score.Features(features[:0], words, e.question)
			sum, strength := 0.0, score.Strength(len(features))
			for _, f := range features {
				sum += weights[f] * strength
			}
			miss := -1 / (1 + math.Exp(-sum))
			if e.yes {
				miss++
			}
			for _, f := range features {
				weights[f] += step * (miss*strength - decay*weights[f])
			}
		}
	}
	table := make([]byte, len(weights))
	for i, w := range weights {
		table[i] = byte(int8(max(-127, min(127, math.Round(w*score.Scale)))))
	}
	return table
}

// rambling makes tidy examples more like real prompts, which run on and break off.
// Neither that nor a jumble of a request's words makes a rule.
func rambling(random *rand.Rand, words []score.Word, e, other example) []score.Word {
	switch n := random.IntN(10); {
	case n < 4 && !other.yes && (!e.yes || n == 0):
		return append(words, other.words...)
	case n == 4 && !e.yes:
		return words[random.IntN(len(words)):]
	case n == 5 && !e.yes:
		random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
	}
	return words
}
