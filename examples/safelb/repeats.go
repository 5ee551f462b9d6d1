package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseRepeats returns a hook that refuses two values for a flag that holds one.
// The parser would keep the last, and drop the other without a word.
func refuseRepeats(args []string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if cmd.DisableFlagParsing { // shell completion
			return nil
		}
		flags := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
		flags.AddFlagSet(cmd.Flags())
		given := map[*pflag.Flag]string{}
		return flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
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
