package shell

import (
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for script, want := range map[string]string{
		"A=1 sudo -u x env B=2 /bin/rm -f a": "sudo env rm",
		`bash -lc "npx tsc@5 | tee log"`:     "bash npx tsc tee",
		"echo 'git push' $(date)":            "echo date",
		"if true; then":                      "",
		strings.Repeat("(", maxOpeners+1) + "ls" + strings.Repeat(")", maxOpeners+1): "",
	} {
		var names []string
		for _, cmd := range Parse(script) {
			names = append(names, cmd.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("Parse(%.40q) runs %q, want %q", script, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"cd a && sed -i s/a/b/ c", "find . -exec rm {} +", "sh <<E\nmv a b\nE", "git -C a checkout -- b", "for f in a; do cp $f b; done", "bash -o x a.sh | xargs rm"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		for _, cmd := range Parse(script) {
			if slices.ContainsFunc(cmd.Files, func(file File) bool { return file.Path == "" }) {
				t.Errorf("%q touches a file with no name", script)
			}
		}
	})
}
