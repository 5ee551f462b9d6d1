package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// routesTool holds the flags that the routes commands share.
type routesTool struct {
	*console
	kind, format string
}

// mapFile is a URL map with the name of its file.
type mapFile struct {
	*specfile.URLMapFile
	name string
}

func (a *app) routesCommand() *cobra.Command {
	t := &routesTool{console: a.console}
	group := commandGroup("routes", "Check, query and compare URL maps, offline",
		`These commands read files as "gcloud compute url-maps export" writes them.`)
	for _, cmd := range []*cobra.Command{t.checkCommand(), t.matchCommand(), t.diffCommand()} {
		formatFlag(cmd, &t.format)
		choiceFlag(cmd, &t.kind, "type", "the type of load balancer, if the map's links do not suggest it", words(routes.Types())...)
		group.AddCommand(cmd)
	}
	return group
}

func (t *routesTool) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check MAP",
		Short:   "Find what the API would refuse, dead rules and traps, and run the map's tests",
		Long:    "Check exits with status 1 on an error or a failing test, and 0 on warnings alone.",
		Example: "  safelb routes check map.yaml --type classic",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return t.check(args[0]) },
	}
}

type placedFinding struct {
	routes.Finding
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

func (t *routesTool) check(path string) error {
	files, kind, err := t.read(path)
	if err != nil {
		return err
	}
	placed, failures := []placedFinding{}, 0
	for _, finding := range routes.Check(files[0].Map, kind) {
		placed = append(placed, placedFinding{finding, path, files[0].Line(finding.Path)})
		if finding.Severity == routes.Error {
			failures++
		}
	}
	if t.format == "json" {
		t.out.json(placed, "  ")
	} else {
		for _, p := range placed {
			t.out.linef("%s", files[0].problem(p.Finding))
		}
		t.out.linef("%s: %s, %s.", path, human.Count(failures, "error"), human.Count(len(placed)-failures, "warning"))
	}
	if failures > 0 {
		return exitFailed
	}
	return nil
}

func (t *routesTool) matchCommand() *cobra.Command {
	var method string
	var headers []string
	cmd := &cobra.Command{
		Use:     "match MAP URL",
		Short:   "Say where a request goes, and which rule won",
		Example: "  safelb routes match map.yaml 'https://example.com/cart?new=1' -H 'X-Canary: yes'",
		Args:    cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			request, err := parseRequest(method, args[1], headers)
			if err != nil {
				return err
			}
			return t.match(args[0], request)
		},
	}
	cmd.Flags().StringVarP(&method, "method", "X", http.MethodGet, "the request's `METHOD`")
	cmd.Flags().StringArrayVarP(&headers, "header", "H", nil, "a `HEADER`, as 'Name: value'; may be repeated")
	return cmd
}

// parseRequest avoids net/url, which would respell the path: rules see it as it is sent.
func parseRequest(method, url string, headers []string) (routes.Request, error) {
	scheme, rest, found := strings.Cut(url, "://")
	if !found || strings.ContainsAny(scheme, "/?#") {
		scheme, rest = "https", url
	}
	end := strings.IndexAny(rest+"/", "/?#")
	request := routes.Request{Method: method, Scheme: strings.ToLower(scheme), Host: rest[:end], Path: rest[end:], Header: http.Header{}}
	if request.Scheme != "http" && request.Scheme != "https" || request.Host == "" || !httpguts.ValidHostHeader(request.Host) {
		return request, fmt.Errorf("%q is not a URL like https://example.com/path", url)
	}
	for _, header := range headers {
		name, value, found := strings.Cut(header, ":")
		switch {
		case !found || !httpguts.ValidHeaderFieldName(name):
			return request, fmt.Errorf("%q is not a header like 'Name: value'", header)
		case strings.EqualFold(name, "Host"):
			request.Host = strings.TrimSpace(value)
		default:
			request.Header.Add(name, strings.TrimSpace(value))
		}
	}
	return request, nil
}

func (t *routesTool) match(path string, request routes.Request) error {
	files, kind, err := t.read(path)
	if err != nil {
		return err
	}
	router, err := routes.Compile(files[0].Map, kind)
	if err != nil {
		return files[0].locate(err)
	}
	if result := router.Match(request); t.format == "json" {
		t.out.json(result, "  ")
	} else {
		t.out.linef("%s", result)
	}
	return nil
}

func (t *routesTool) diffCommand() *cobra.Command {
	var detailedExit bool
	cmd := &cobra.Command{
		Use:     "diff OLD NEW",
		Short:   "Say which requests a change moves, with an example of each class",
		Example: "  safelb routes diff live.yaml edited.yaml --detailed-exitcode",
		Args:    cobra.ExactArgs(2),
		RunE:    func(_ *cobra.Command, args []string) error { return t.diff(args, detailedExit) },
	}
	detailedExitFlag(cmd, &detailedExit)
	return cmd
}

func (t *routesTool) diff(paths []string, detailedExit bool) error {
	files, kind, err := t.read(paths...)
	if err != nil {
		return err
	}
	difference, err := routes.Diff(files[0].Map, files[1].Map, kind)
	if err != nil {
		for _, file := range files { // find the one at fault, for its lines
			if _, err := routes.Compile(file.Map, kind); err != nil {
				return file.locate(err)
			}
		}
		return err
	}
	if t.format == "json" {
		t.out.json(difference, "  ")
	} else {
		for line := range strings.SplitSeq(difference.String(), "\n") {
			t.out.linef("%s", line)
		}
	}
	if detailedExit && !difference.Empty() {
		return exitChanges
	}
	return nil
}

// read returns the maps, and the type that was given or that they suggest.
func (t *routesTool) read(paths ...string) (files []mapFile, kind routes.Type, err error) {
	kind, clue := routes.GlobalExternal, "nothing in the map is regional"
	for _, path := range paths {
		file, err := specfile.ReadURLMap(path)
		if err != nil {
			return nil, "", err
		}
		files = append(files, mapFile{file, path})
		if isRegional(file.Map) {
			kind, clue = routes.RegionalExternal, "the map is regional"
		}
	}
	if t.kind != "" {
		return files, routes.Type(t.kind), nil
	}
	t.log.linef("Assuming --type %s, as %s.", kind, clue)
	return files, kind, nil
}

func isRegional(m *computepb.UrlMap) bool {
	return m.GetRegion() != "" || slices.ContainsFunc(routes.References(m), func(r routes.Reference) bool {
		backend, err := refs.Resolve(r.Value, refs.Ref{Project: "any", Kind: refs.BackendServices})
		return err == nil && backend.Region != ""
	})
}

func (f mapFile) problem(finding routes.Finding) lbplan.Problem {
	return lbplan.Problem{File: f.name, Line: f.Line(finding.Path), Message: finding.String()}
}

func (f mapFile) locate(err error) error {
	invalid, ok := errors.AsType[*routes.InvalidError](err)
	if !ok {
		return err
	}
	located := &lbplan.SpecError{}
	for _, finding := range invalid.Findings {
		located.Problems = append(located.Problems, f.problem(finding))
	}
	return located
}
