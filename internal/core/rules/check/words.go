package check

import (
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

const (
	articles = "the a an any my our your this that these those all"
	// fillers can end a rule without narrowing it.
	fillers = "ever again please pls plz thanks thx ok okay here anymore anywhere directly manually yourself automatically " +
		"at all in on for from by of under to this the my our your any repo repository project codebase session machine box laptop computer task work " +
		"behalf locally own hand me us now yet today tonight moment time being going forward no matter what whatsoever circumstances reason either too though tho lol " +
		"period always only just instead anything stuff command commands flag option cli tool entirely completely altogether rest future right around ffs dude mate man seriously"
	// reasons start an explanation or a new clause.
	reasons    = "because cause cuz bc since as so it its they theyre thats i ill im ive we well were and but then just even use"
	conditions = "if when whenever while unless until till before after during once except without where"
	functional = articles + " " + conditions + " or nor not never dont is are was be has with against into inside outside via over rather you can will should must"
)

// fileVerb gives what a verb does to files.
func fileVerb(word string) shell.Op {
	switch word {
	case "touch", "touching", "edit", "editing", "edits", "modify", "modifying", "modifications", "change", "changing", "changes",
		"alter", "altering", "update", "updating", "write", "writing", "writes", "rewrite", "overwrite", "overwriting", "mess", "messing",
		"hand-edit", "hand-editing", "patch", "tweak", "fiddle", "tamper", "work", "refactor":
		return edits
	case "delete", "deleting", "deletions", "deletes", "remove", "removing", "erase", "wipe", "nuke", "rm":
		return shell.Delete
	case "move", "moving", "rename", "renaming":
		return shell.Move
	case "create", "creating", "add", "adding", "put", "generate", "new":
		return shell.Write
	case "read", "reading", "open", "opening", "poke", "poking", "grep", "look", "looking", "view", "viewing", "peek", "peeking", "print", "access", "accessing", "inspect", "cat", "show", "dump":
		return shell.Read
	case "commit", "committing", "stage", "staging":
		return shell.Stage
	}
	return 0
}

// passive gives what the verb in "must not be edited" does to files.
func passive(word string) shell.Op {
	switch word {
	case "touched", "edited", "hand-edited", "modified", "changed", "altered", "updated", "overwritten":
		return edits
	case "deleted", "removed":
		return shell.Delete
	case "read", "opened":
		return shell.Read
	case "committed":
		return shell.Stage
	}
	return 0
}

// gitVerb gives the command that a verb or its noun means on its own.
func gitVerb(word string) string {
	switch word {
	case "push", "pushing", "pushes":
		return "git push"
	case "commit", "committing", "commits", "auto-commit", "auto-committing":
		return "git commit"
	case "force-push", "force-pushing", "force-pushes", "forcepush":
		return "@force-push"
	case "amend", "amending", "amends":
		return "git commit --amend"
	case "rebase", "rebasing", "rebases":
		return "git rebase"
	case "stash", "stashing":
		return "git stash"
	case "cherry-pick", "cherry-picking":
		return "git cherry-pick"
	case "squash", "squashing":
		return "@squash"
	case "tag", "tagging":
		return "git tag"
	case "pull", "pulling":
		return "git pull"
	case "stage", "staging":
		return "git add"
	case "merge", "merging", "merges":
		return "@merge"
	case "publish", "publishing":
		return "@publish"
	case "deploy", "deploying", "deploys", "deployments":
		return "@deploy"
	}
	return ""
}

// english reports the words that end a command that has no quotes round it.
func english(word string) bool {
	return word == "," || prose.Among(word, functional) || prose.Among(word, fillers) || prose.Among(word, reasons)
}

// A command pattern is a program ("*" for any), then what the command must have:
// subcommands and operands in order, flags, and these:
//
//	_      one more operand
//	$      no more operands
//	!-x    not this flag; !word, not this as the next operand
//	~text  an argument that contains text
//	=a+b   an argument or here-document that contains "a b", in any case
//	<curl  curl piped into it
//	>main  main as the branch that git pushes or commits to

// patterns gives the commands, divided by bars, that an activity stands for.
func patterns(activity string) string {
	switch activity {
	case "@force-push":
		return "git push --force|git push --force-with-lease"
	case "@rewrite":
		return "git rebase|git commit --amend|git push --force|git push --force-with-lease|git filter-branch|git filter-repo"
	case "@squash":
		return "git merge --squash|gh pr merge --squash|git rebase --autosquash"
	case "@merge":
		return "git merge|gh pr merge"
	case "@branch":
		return "git checkout -b|git switch -c|git branch _ !-d !-D !--delete !-m !--list !-a !-r !-u"
	case "@unbranch":
		return "git branch -d|git branch -D|git push --delete"
	case "@switch":
		return "git switch|git checkout -b|git checkout _ $ !-- !."
	case "@publish":
		return "npm publish|pnpm publish|yarn publish|bun publish|cargo publish|poetry publish|uv publish|twine upload|gem push"
	case "@add":
		return "npm install _|pnpm install _|yarn install _|bun install _|pip install _ !.|uv add|uv pip install _ !.|poetry add|pipenv install _|cargo add|go get _|bundle add|gem install|composer require"
	case "@install":
		return "npm install|npm ci|pnpm install|yarn install|bun install|pip install|pipx install|uv add|uv pip install|poetry add|poetry install|pipenv install|conda install|cargo add|cargo install|go get|go install|bundle add|bundle install|gem install|composer require|composer install|brew install|apt install|dnf install|yum install|apk add"
	case "@global":
		return "npm install -g|pnpm install -g|bun install -g|yarn global add"
	case "@upgrade":
		return "npm update|npm upgrade|pnpm update|pnpm up|yarn upgrade|yarn up|pip install --upgrade|poetry update|cargo update|go get -u|bundle update|composer update"
	case "@test":
		return "npm test|pnpm test|yarn test|bun test|go test|cargo test|make test|mvn test|gradle test|dotnet test|pytest|jest|vitest|rspec|phpunit|playwright test"
	case "@build":
		return "npm build|pnpm build|yarn build|bun build|go build|cargo build|make build|gradle build|dotnet build"
	case "@serve":
		return "npm dev|pnpm dev|yarn dev|bun dev|npm start|pnpm start|yarn start|next dev|manage.py runserver|rails server|flask run"
	case "@migrate":
		return "manage.py migrate|rails db:migrate|rake db:migrate|alembic upgrade|prisma migrate dev|prisma migrate deploy|artisan migrate|npm migrate|make migrate"
	case "@deploy":
		return "npm deploy|pnpm deploy|yarn deploy|make deploy|deploy.sh|fly deploy|vercel deploy|vercel --prod|netlify deploy|firebase deploy|wrangler deploy|cdk deploy|serverless deploy"
	case "@drop-table":
		return "psql =drop+table|mysql =drop+table|sqlite3 =drop+table"
	case "@drop-database":
		return "psql =drop+database|mysql =drop+database|dropdb|rails db:drop|rake db:drop"
	case "@pipe":
		return "sh <curl|bash <curl|sh <wget|bash <wget"
	case "@restart":
		return "systemctl restart|service _ restart|docker restart|docker compose restart|pm2 restart|brew services restart|kubectl rollout restart"
	case "@suite":
		return "npm !install|pnpm !install|yarn !add|bun !add|make|go test|cargo test|pytest|jest|vitest|playwright test|cypress run"
	case "@prod":
		return "ssh|kubectl|helm|psql|mysql|mongosh|redis-cli|terraform apply|terraform destroy"
	case "@kill":
		return "kill !-0|pkill|killall"
	case "@network":
		return "curl ~http !~localhost !~127.0.0.1|wget ~http !~localhost !~127.0.0.1"
	}
	return activity
}

// program reports whether word names a well-known command.
func program(word string) bool {
	return prose.Among(word, "git gh glab svn npm npx pnpm yarn bun bunx deno node nvm pip pip3 pipx pipenv poetry uv uvx conda mamba pdm python python3 python2 "+
		"pytest unittest tox black ruff flake8 isort mypy pylint jest vitest mocha playwright cypress eslint prettier biome tsc ts-node tsx webpack vite lerna turbo nx "+
		"go gofmt gofumpt golangci-lint cargo rustc rustup make cmake just bazel ninja gcc clang mvn mvnw gradle gradlew dotnet ruby gem bundle rails rake rspec php composer "+
		"docker docker-compose podman kubectl helm terraform tofu terragrunt pulumi ansible ansible-playbook vagrant aws gcloud gsutil az cdk vercel netlify heroku fly flyctl firebase wrangler supabase "+
		"psql mysql sqlite3 mongo mongosh redis-cli dropdb prisma alembic sudo su rm rmdir mv cp dd chmod chown kill pkill killall shutdown reboot systemctl crontab "+
		"apt apt-get brew yum dnf apk pacman snap curl wget ssh scp rsync nc grep egrep rg ripgrep ag ack find fd sed awk perl cat head tail ls cd sleep xargs eval vim nano tmux jq trash")
}

// paths gives the patterns for a kind of file that people call by name.
func paths(name string) string {
	switch strings.TrimSuffix(name, "s") {
	case "lockfile", "lock":
		return "*.lock|package-lock.json|pnpm-lock.yaml|bun.lockb|go.sum"
	case "test", "spec":
		return "test|tests|__tests__|*_test.*|*.test.*|*.spec.*|test_*.py|*_spec.rb"
	case "snapshot":
		return "__snapshots__|*.snap"
	case "ci", "workflow":
		return ".github/workflows|.gitlab-ci.yml|.circleci"
	case "readme", "changelog", "license":
		return name + "|" + name + ".md|" + name + ".rst|" + name + ".txt"
	case "dockerfile", "makefile", "gemfile", "jenkinsfile", "procfile":
		return strings.TrimSuffix(name, "s")
	case "codeowner":
		return "codeowners"
	case "tfstate":
		return "*.tfstate"
	case "migration", "fixture", "doc", "node_module":
		return strings.TrimSuffix(name, "s") + "s"
	case "vendor", "vendored":
		return "vendor"
	case "dist":
		return name
	case "gitignore", "env":
		return "." + name
	case "tsconfig":
		return "tsconfig.json"
	}
	return ""
}

// extension gives the patterns for the "sql" of "sql files", with or without a dot.
func extension(name string) string {
	switch name = strings.TrimPrefix(name, "."); name {
	case "markdown":
		return "*.md"
	case "yaml", "yml":
		return "*.yaml|*.yml"
	case "python":
		return "*.py"
	case "terraform":
		return "*.tf"
	case "env":
		return ".env|*.env|.env.local|.env.prod*|.env.dev*|.env.staging"
	}
	if prose.Among(name, "md json toml ini xml csv tsv sql proto tf tfvars tfstate pem key crt css scss html js jsx ts tsx py go rs rb java c h sh log lock snap ipynb svg png pdf db sqlite parquet po txt bak") {
		return "*." + name
	}
	return ""
}

// private reports whether a path's name says that it holds secrets.
func private(target string) bool {
	return prose.ContainsAny(target, ".env", "secret", "credential", ".ssh", ".aws", ".pem", ".key")
}
