package main

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/spf13/cobra"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

//go:embed demo.json
var demoSite []byte

const (
	demoProject = "demo"
	demoProxy   = "site-proxy"
	demoLength  = 2 * time.Hour
	newDomain   = "shop.example.com"
)

var (
	servedDomains = []string{"example.com", "www.example.com"}
	wantedDomains = slices.Concat(servedDomains, []string{newDomain})
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Add a domain to a simulated live site, the usual way and the planned way",
		Long:  "Demo needs no credentials and no network. It counts the HTTPS requests that fail each way.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context()) },
	}
}

func (a *app) demo(ctx context.Context) error {
	a.out.linef("A simulated site serves %s, and wants %s too.", strings.Join(servedDomains, " and "), newDomain)
	a.out.linef("Each simulated minute, a real HTTPS request goes to each name that it serves.")

	a.out.text("\n== The usual way: replace the certificate ==\n\n")
	naive, err := a.watchChange(ctx, a.replaceCertificate)
	if err != nil {
		return err
	}
	a.out.text("\n== The planned way: safelb apply ==\n\n")
	planned, err := a.watchChange(ctx, a.planAndApply)
	if err != nil {
		return err
	}
	a.out.text("\n")
	a.out.linef("The usual way:   %d of %d requests failed.", naive.failed, naive.sent)
	a.out.linef("The planned way: %d of %d requests failed.", planned.failed, planned.sent)
	return nil
}

// watchChange makes a change to a fresh copy of the site, with visitors before, during and after.
func (a *app) watchChange(ctx context.Context, change func(context.Context, *gcpsim.Server) error) (*visitors, error) {
	v := &visitors{hosts: servedDomains}
	sim, err := gcpsim.New(gcpsim.WithSnapshot(demoSite), gcpsim.WithClock(v))
	if err != nil {
		return nil, err
	}
	defer sim.Close()
	v.client = sim.HTTPClient()
	end := sim.Now().Add(demoLength)
	if err := sim.Sleep(ctx, 10*time.Minute); err != nil {
		return nil, err
	}
	if err := change(ctx, sim); err != nil {
		return nil, err
	}
	if err := sim.Sleep(ctx, end.Sub(sim.Now())); err != nil {
		return nil, err
	}
	if err := v.visit(newDomain); err != nil {
		return nil, fmt.Errorf("the change did not take effect: %w", err)
	}
	a.out.text("\n")
	a.out.linef("Requests over %s (X failed): %s", human.Duration(time.Duration(v.elapsed.Load())), v.timeline())
	if v.firstFailure != nil {
		a.out.linef("The first failure: %v", v.firstFailure)
	}
	a.out.linef("In the end %s is served.", newDomain)
	return v, nil
}

// replaceCertificate creates before it destroys, and takes a certificate that exists for one that serves.
func (a *app) replaceCertificate(ctx context.Context, sim *gcpsim.Server) error {
	certificates, err := compute.NewSslCertificatesRESTClient(ctx, sim.ClientOptions()...)
	if err != nil {
		return err
	}
	defer certificates.Close()
	proxies, err := compute.NewTargetHttpsProxiesRESTClient(ctx, sim.ClientOptions()...)
	if err != nil {
		return err
	}
	defer proxies.Close()
	await := func(op *compute.Operation, err error) error {
		if err != nil {
			return err
		}
		if err := sim.Sleep(ctx, 10*time.Second); err != nil { // Wait would poll in real time
			return err
		}
		return op.Wait(ctx)
	}

	a.out.linef("  1 + create a certificate for all three names")
	if err := await(certificates.Insert(ctx, &computepb.InsertSslCertificateRequest{
		Project: demoProject,
		SslCertificateResource: &computepb.SslCertificate{
			Name: new("site-cert-2"), Type: new("MANAGED"),
			Managed: &computepb.SslCertificateManagedSslCertificate{Domains: wantedDomains},
		},
	})); err != nil {
		return err
	}
	a.out.linef("  2 ~ put it on the proxy in place of the old one")
	if err := await(proxies.SetSslCertificates(ctx, &computepb.SetSslCertificatesTargetHttpsProxyRequest{
		Project: demoProject, TargetHttpsProxy: demoProxy,
		TargetHttpsProxiesSetSslCertificatesRequestResource: &computepb.TargetHttpsProxiesSetSslCertificatesRequest{
			SslCertificates: []string{"projects/" + demoProject + "/global/sslCertificates/site-cert-2"},
		},
	})); err != nil {
		return err
	}
	a.out.linef("  3 - delete the old one")
	return await(certificates.Delete(ctx, &computepb.DeleteSslCertificateRequest{Project: demoProject, SslCertificate: "site-cert"}))
}

func (a *app) planAndApply(ctx context.Context, sim *gcpsim.Server) error {
	spec := &lbplan.Spec{
		Project: demoProject, Name: "site", Adopt: lbplan.Adoption{All: true},
		HTTPSProxy: &computepb.TargetHttpsProxy{Name: new(demoProxy)},
		Domains:    wantedDomains,
	}
	client, err := gcp.NewSimClient(ctx, sim)
	if err != nil {
		return err
	}
	defer client.Close()
	plan, err := client.Plan(ctx, spec)
	if err != nil {
		return err
	}
	a.out.plan(plan.Summary(lbplan.Brief))
	_, err = client.Apply(ctx, plan)
	return err
}
