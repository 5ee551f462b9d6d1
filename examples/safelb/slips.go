package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseSlips returns a hook that refuses what the parser would take without a word. Of two values for
// one flag it keeps the last. And an empty value, as from an unset variable, counts as none: an empty
// --sim would mean the real cloud, and an empty PLAN one that nobody has reviewed.
func refuseSlips(args []string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, operands []string) error {
		if cmd.DisableFlagParsing { // shell completion
			return nil
		}
		if slices.Contains(operands, "") {
			return errors.New("an argument is empty; is a variable not set?")
		}
		flags := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
		flags.AddFlagSet(cmd.Flags())
		given := map[*pflag.Flag]string{}
		return flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
			if value == "" {
				return fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name)
			}
			switch flag.Value.(type) {
			case pflag.SliceValue, allowance, findingAllowance:
				return nil
			}
			if earlier, repeated := given[flag]; repeated && earlier != value {
				return fmt.Errorf("--%s takes one value, and was given %q and %q", flag.Name, earlier, value)
			}
			given[flag] = value
			return nil
		})
	}
}
