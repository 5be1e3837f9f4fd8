package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed/score"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestWeightsMatchTheExamples(t *testing.T) {
	stored, err := os.ReadFile("../score/weights.bin")
	testenv.Check(t, err)
	fresh, err := train()
	testenv.Check(t, err)
	if len(stored) != len(fresh) || !bytes.HasPrefix(stored, []byte(score.Header)) {
		t.Fatal("weights.bin has another layout; run go generate")
	}
	for i := range fresh {
		// Processors round differently, which can tip a weight by one unit.
		if d := int(int8(fresh[i])) - int(int8(stored[i])); d < -1 || d > 1 {
			t.Fatalf("weights.bin is stale at byte %d; run go generate", i)
		}
	}
}
