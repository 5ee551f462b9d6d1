// Customdomains is a controller for a product whose customers bring their own domains.
// It reads the domains from a file, one a line, and moves a certificate map towards
// serving exactly those. A customer who never sets up DNS holds back nobody else.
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

	"github.com/safelb/safelb/lbplan/gcp"
)

func main() {
	c := controller{now: time.Now}
	flag.StringVar(&c.project, "project", "", "the project's ID")
	flag.StringVar(&c.certificateMap, "map", "", "the certificate map, which must exist")
	flag.StringVar(&c.name, "name", "custom-domains", "the mark on what this controller makes")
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
		log.Info("waiting", "subject", waiting.Subject, "why", waiting.Why)
	}
	if err == nil {
		due.next = cmp.Or(result.NextPass, c.now().Add(driftEvery))
	}
	return err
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
