// Customdomains is a controller for a product whose customers bring their own domains.
// Every minute it reads the domains from a file, one a line, and moves a certificate map
// towards serving exactly those. A customer who never sets up DNS holds back nobody else.
//
//	customdomains -project acme -map edge-certs -domains domains.txt
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/safelb/safelb/lbplan/gcp"
)

func main() {
	var c controller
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
	for {
		if err := pass(ctx, c, file, slog.Default()); err != nil {
			slog.Error("the pass failed, and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Minute):
		}
	}
}

// pass reconciles once. A real product would show each customer their part of the result.
func pass(ctx context.Context, c *controller, file string, log *slog.Logger) error {
	domains, err := readDomains(file)
	if err != nil {
		return err
	}
	result, err := c.reconcile(ctx, domains)
	if result == nil {
		return err
	}
	for _, record := range result.Publish {
		log.Info("the owner must publish", "domain", record.Domain, "name", record.Name, "type", record.Type, "data", record.Data, "when", record.When)
	}
	for _, waiting := range result.Waiting {
		log.Info("waiting", "subject", waiting.Subject, "why", waiting.Why)
	}
	return err
}

var errNoDomains = errors.New("it lists no domain, which is more likely an accident than a wish to drop them all")

func readDomains(file string) ([]string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	domains := strings.Fields(string(text))
	if len(domains) == 0 {
		return nil, fmt.Errorf("%s: %w", file, errNoDomains)
	}
	return domains, nil
}
