package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const sessionHelp = `SESSION is an id or its start, an OpenClaw key, or the path of a transcript. Left out, it
is the session that the command runs in, else the newest for this folder.`

// guesses gives, for a command, what people type when they mean it.
var guesses = map[string]string{
	"init":      "install setup enable start",
	"uninstall": "remove disable",
	"doctor":    "check health",
	"config":    "settings set",
	"tidy":      "clean prune",
	"sessions":  "list ls history resume",
	"serve":     "dashboard web ui",
	"report":    "stats usage",
	"anchor":    "restore",
	"compress":  "compact summarise summarize summary",
	"rescue":    "fix repair recover",
	"remember":  "pin pins note add save",
	"forget":    "unpin delete retire",
	"recall":    "search find grep",
}

// guide makes every command's help stand alone, and its complaints name what was wrong in the words of that help.
func guide(cmd *cobra.Command) {
	cmd.SetFlagErrorFunc(flagError)
	if !cmd.HasParent() {
		cmd.SetHelpCommand(helpCommand(cmd))
	} else if !cmd.Parent().HasParent() {
		cmd.SuggestFor = strings.Fields(guesses[cmd.Name()])
	}
	if strings.Contains(cmd.Use, "[SESSION]") && !strings.Contains(cmd.Long, "SESSION") {
		if cmd.Long == "" {
			cmd.Long = cmd.Short + "."
		}
		cmd.Long += "\n\n" + sessionHelp
	}
	if check := cmd.Args; check != nil && !cmd.HasSubCommands() {
		cmd.Args = func(cmd *cobra.Command, args []string) error { return argumentError(cmd, check(cmd, args)) }
	}
	for _, child := range cmd.Commands() {
		guide(child)
	}
}

func argumentError(cmd *cobra.Command, err error) error {
	name := strings.TrimPrefix(cmd.CommandPath(), "ctxkeel ")
	switch _, wanted, _ := strings.Cut(cmd.Use, " "); {
	case err == nil:
		return nil
	case wanted == "":
		return fmt.Errorf("%s takes no arguments", name)
	default:
		return fmt.Errorf("%s takes %s", name, wanted)
	}
}

func flagError(_ *cobra.Command, err error) error {
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if _, unparsed := errors.AsType[*strconv.NumError](err); !ok || !unparsed {
		return err
	}
	if flag := invalid.GetFlag(); flag.Value.Type() == "bool" {
		return fmt.Errorf("--%s takes no value", flag.Name)
	}
	return fmt.Errorf("--%s takes a whole number, not %q", invalid.GetFlag().Name, invalid.GetValue())
}

// helpCommand answers an unknown topic as an unknown command is answered, with suggestions.
func helpCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use: "help [COMMAND]", Short: "Show a command's help",
		RunE: func(_ *cobra.Command, args []string) error {
			topic, _, err := root.Find(args)
			if err != nil {
				return misuse{err}
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}
