package engine

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/rules/written"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// withoutStock blanks the lines that the host itself put in the rules files, so that the user's own are chosen.
func withoutStock(adapter host.Adapter, files []written.File) []written.File {
	seeder, ok := adapter.(host.Seeder)
	if !ok || len(files) == 0 {
		return files
	}
	stock := map[string]bool{}
	for line := range strings.Lines(seeder.Templates()) {
		stock[strings.TrimSpace(line)] = true
	}
	own := make([]written.File, len(files))
	for i, file := range files {
		lines := strings.Split(file.Text, "\n")
		leadsToOwn := false
		for j, line := range slices.Backward(lines) {
			// Headings, fences and lead-ins give the user's lines their meaning.
			switch bare := strings.TrimSpace(line); {
			case bare == "":
			case strings.HasPrefix(bare, "#"), strings.HasPrefix(bare, "```"), bare == "---":
				leadsToOwn = false
			case !stock[bare]:
				leadsToOwn = true
			case !leadsToOwn || !strings.HasSuffix(bare, ":"):
				lines[j] = ""
			}
		}
		own[i], own[i].Text = file, strings.Join(lines, "\n")
	}
	return own
}
