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

func TestWrites(t *testing.T) {
	for command, want := range map[string]string{
		"echo a > x.txt 2>&1; echo b >> y.txt":            "x.txt y.txt",
		"cat > a.go <<'END'\nrm b > c\nEND":               "a.go",
		"cd web && sed -i.bak -e s/a/b/ a.js b.js":        "web/a.js web/b.js",
		"(cd web; touch a); sed -i '' s/a/b/ c":           "web/a c",
		"make | sudo tee -a /etc/log >/dev/null":          "/etc/log",
		"cp a b dir; mv c d; perl -pi -e 's/a/b/' e":      "dir/a dir/b d e",
		`f=out.txt; date > "$f"; date > "$g"; touch *.go`: "out.txt",
		`echo "a > b"; sed -n 1p c; rm d; [[ a > b ]]`:    "",
		`echo "unclosed > a`:                              "",
	} {
		if got := strings.Join(Writes(command), " "); got != want {
			t.Errorf("Writes(%q) = %q, want %q", command, got, want)
		}
	}
}
