package tools_test

import "testing"

func TestRecallKeepsNoSecretThatWasRepeated(t *testing.T) {
	m := newMonitor(t)
	said := []string{"the staging password is Tulip4821", "run ./migrate orders Tulip4821 again"}
	newAgent(t, m, "a", said[0]).calls("ctxkeel_recall", `{"query":"staging"}`, "[REDACTED]")
	a := newAgent(t, m, "a", said...)
	a.calls("ctxkeel_recall", `{"query":"migrate"}`, "orders [REDACTED] again", "!Tulip")
	a.calls("ctxkeel_recall", `{"query":"Tulip4821"}`, "Nothing found")
}
