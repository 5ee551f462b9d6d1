package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// commandGroup returns a command that only holds others. It can run, so that a mistyped one is an error.
func commandGroup(name, short, long string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Long: long,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
}

// explainUsage makes each command beneath cmd answer a wrong call with the form that it takes.
// The parser's own words, such as `unknown command "shop.yaml"`, do not show what to type.
func explainUsage(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		if sub.HasSubCommands() {
			explainUsage(sub)
			continue
		}
		checkArgs := sub.Args
		sub.Args = func(sub *cobra.Command, args []string) error {
			if checkArgs(sub, args) == nil && sub.ValidateRequiredFlags() == nil {
				return nil
			}
			return fmt.Errorf("usage: %s %s; see %s --help", cmd.CommandPath(), sub.Use, sub.CommandPath())
		}
	}
}
