// Customdomains is a controller for a product whose customers bring their own domains.
// It reads the domains from a file, one a line, and moves a certificate map towards
// serving exactly those. A customer who never sets up DNS, or types a name that they cannot
// have, holds back nobody else. Past the quota, those who come first in the file are served.
//
//	customdomains -project acme -map edge-certs -domains domains.txt
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

func main() {
	c := controller{now: time.Now}
	flag.StringVar(&c.project, "project", "", "the project's ID")
	flag.StringVar(&c.certificateMap, "map", "", "the certificate map, which must exist")
	flag.StringVar(&c.name, "name", "custom-domains", "the mark on what this controller makes")
	flag.IntVar(&c.quota, "quota", 0, "the project's quota of certificates, authorizations and entries, if they were raised")
	file := flag.String("domains", "", "the file of domains")
	flag.Parse()
	if c.project == "" || c.certificateMap == "" || *file == "" {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(&c, *file); err != nil {
		slog.Error(err.Error())
		os.Exit(1)
	}
}

func run(c *controller, file string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if c.cloud, err = gcp.NewClient(ctx); err != nil {
		return err
	}
	defer c.cloud.Close()
	var due schedule
	for {
		if err := pass(ctx, c, file, &due, slog.Default()); err != nil {
			slog.Error("the pass failed, and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(lookEvery):
		}
	}
}

const (
	lookEvery  = 10 * time.Second // at the file, which costs no request
	retryAfter = time.Minute
	driftEvery = time.Hour // with nothing to do, in case someone else has changed the map
)

// schedule says when a pass is next worth its requests. Losing it only costs one pass.
type schedule struct {
	domains []string // of the last pass
	next    time.Time
}

// pass reconciles once, if the domains have changed or the last result says that it is time.
// A real product would show each customer their part of the result.
func pass(ctx context.Context, c *controller, file string, due *schedule, log *slog.Logger) error {
	domains, err := readDomains(file)
	if err != nil || slices.Equal(domains, due.domains) && c.now().Before(due.next) {
		return err
	}
	result, err := c.reconcile(ctx, domains)
	*due = schedule{domains, c.now().Add(retryAfter)}
	if result == nil {
		return err
	}
	for _, record := range result.Publish {
		log.Info("the owner must publish", "domain", record.Domain, "name", record.Name, "type", record.Type, "data", record.Data, "when", record.When)
	}
	for _, waiting := range result.Waiting {
		log.Info("waiting", "subject", waiting.Subject, "code", waiting.Code, "customer", wordsFor(waiting.Code), "operator", waiting.Why)
	}
	for _, problem := range result.left {
		log.Info("left out", "domain", problem.Domain, "code", problem.Code, "customer", wordsFor(problem.Code), "operator", problem.Message)
	}
	if err == nil {
		idle := driftEvery
		if len(result.left) > 0 && len(result.Done) > 0 {
			idle = retryAfter // a deletion may have made room
		}
		due.next = cmp.Or(result.NextPass, c.now().Add(idle))
	}
	return err
}

var customerWords = map[lbplan.Code]string{
	lbplan.InvalidDomain:  "This is not a domain that we can serve.",
	lbplan.DomainTaken:    "This domain is not available.",
	lbplan.NoQuota:        "Your domain is in the queue.",
	lbplan.PublishRecords: "Add the DNS records shown.",
}

// wordsFor goes by the code, since safelb's messages speak of specs and flags, and name other people's resources.
func wordsFor(code lbplan.Code) string {
	return cmp.Or(customerWords[code], "We are working on your domain.")
}

var errNoDomains = errors.New("it lists no domain, which is more likely an accident than a wish to drop them all")

func readDomains(file string) ([]string, error) {
	const limit = 16 << 20
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if len(text) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", file, limit>>20)
	}
	domains := strings.Fields(string(text))
	if len(domains) == 0 {
		return nil, fmt.Errorf("%s: %w", file, errNoDomains)
	}
	return domains, nil
}
