// Package plugin gives init the files that it shares with the Claude Code plugin, which is this folder.
package plugin

import _ "embed" // for the files

// Module is the source of the module that runs inside Claude Code.
//
//go:embed hooks/module.js
var Module string

// Skill teaches an agent the workflows.
//
//go:embed skills/ctxkeel/SKILL.md
var Skill string
