package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	options []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "NAME" }

func (c choice) Set(value string) error {
	if !slices.Contains(c.options, value) {
		return fmt.Errorf("want one of %s", strings.Join(c.options, ", "))
	}
	*c.value = value
	return nil
}

func choiceFlag(cmd *cobra.Command, into *string, name, usage string, options ...string) {
	cmd.Flags().Var(choice{into, options}, name, usage+": "+strings.Join(options, ", "))
	completeFlag(cmd, name, options)
}

func completeFlag(cmd *cobra.Command, name string, words []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func formatFlag(cmd *cobra.Command, into *string, others ...string) {
	*into = "text"
	choiceFlag(cmd, into, "format", "what to print", append([]string{"text", "json"}, others...)...)
}

// specFiles is the value of --file, which is required and so never empty.
type specFiles []string

func (paths specFiles) read() (*specfile.File, error) { return specfile.Read(paths[0], paths[1:]...) }

func specFlag(cmd *cobra.Command, into *specFiles) {
	cmd.Flags().StringArrayVarP((*[]string)(into), "file", "f", nil, "the `SPEC`, in YAML or JSON (required); repeat it to lay a file over the earlier ones")
	cobra.CheckErr(cmd.MarkFlagRequired("file"))
	cobra.CheckErr(cmd.MarkFlagFilename("file", "yaml", "yml", "json"))
}

func currentFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "current", "", "work offline, from this `SNAPSHOT`")
}

func verboseFlag(cmd *cobra.Command, into *bool) {
	cmd.Flags().BoolVarP(into, "verbose", "v", false, "show everything, without grouping")
}

func detailedExitFlag(cmd *cobra.Command, into *bool) {
	cmd.Flags().BoolVar(into, "detailed-exitcode", false, "exit with status 2 if there are changes")
}

func detail(verbose bool) lbplan.Detail {
	if verbose {
		return lbplan.Full
	}
	return lbplan.Brief
}

func words[T ~string](values []T) []string {
	return lists.Map(values, func(value T) string { return string(value) })
}
