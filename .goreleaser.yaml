version: 2
project_name: ctxkeel

before:
  hooks:
    - go run ./internal/ui/cli/manual build

builds:
  - main: ./cmd/ctxkeel
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/ctxkeel/ctxkeel/internal/ui/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README*
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/*
      - deploy/*
      - plugin/README.md
      - plugin/skills/ctxkeel/SKILL.md
      - { src: build/completions/*, dst: completions, strip_parent: true }
      - { src: build/man/*, dst: man, strip_parent: true }

nfpms:
  - formats: [deb]
    section: devel
    priority: optional
    license: MIT
    maintainer: The ctxkeel authors
    description: |-
      Keep long AI-agent sessions alive and on course
      ctxkeel measures an agent's session, saves what matters before a compaction,
      puts it back afterwards, and stops the request that would kill the session.
    suggests: [cron, git]
    mtime: "{{ .CommitDate }}"
    contents:
      - { src: ctxkeel, dst: /usr/bin/session-state, type: symlink }
      - { src: build/man/*, dst: /usr/share/man/man1/ }
      - { src: ctxkeel-state.1.gz, dst: /usr/share/man/man1/session-state.1.gz, type: symlink }
      - { src: build/completions/ctxkeel.bash, dst: /usr/share/bash-completion/completions/ctxkeel }
      - { src: build/completions/ctxkeel.zsh, dst: /usr/share/zsh/vendor-completions/_ctxkeel }
      - { src: build/completions/ctxkeel.fish, dst: /usr/share/fish/vendor_completions.d/ctxkeel.fish }
      - { src: LICENSE, dst: /usr/share/doc/ctxkeel/copyright }

checksum:
  name_template: checksums.txt

release:
  github: { owner: ctxkeel, name: ctxkeel }
