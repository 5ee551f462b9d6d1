package main

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestDeploy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, _ := gcpsim.New()
		cloud, _ := gcp.NewSimClient(t.Context(), sim)
		if err := deploy(t.Context(), cloud); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Hour)
		response, err := sim.HTTPClient().Get("https://www.example.com/")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if backend := response.Header.Get(gcpsim.BackendHeader); !strings.HasSuffix(backend, "/web") {
			t.Errorf("served by %q", backend)
		}
	})
}

func TestREADMEShowsThisCode(t *testing.T) {
	source, _ := os.ReadFile("main.go")
	readme, _ := os.ReadFile("../../README.md")
	if _, function, found := strings.Cut(string(source), "func deploy"); !found || !strings.Contains(string(readme), function) {
		t.Error("the README's example differs from main.go")
	}
}
