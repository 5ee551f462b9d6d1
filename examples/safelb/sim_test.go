package main

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
)

func TestSimServesItsSeedUntilInterrupted(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	reader, writer := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer writer.Close()
		status <- run(ctx, &console{out: &stream{to: writer}, log: &stream{to: io.Discard}}, []string{"sim", "--seed", "demo.json", "--instant"})
	}()
	line, err := bufio.NewReader(reader).ReadString('\n')
	if err != nil || !strings.HasPrefix(line, "http://127.0.0.1:") {
		t.Fatalf("the first line is %q: %v", line, err)
	}
	sh := newShell(t)
	sh.url = strings.TrimSpace(line)
	sh.run(0, "snapshot", sh.spec(sameDomains)).says("site-proxy")
	interrupt()
	if got := <-status; got != 0 {
		t.Errorf("exited %d", got)
	}
}

func TestDemoFailsRequestsOnlyTheUsualWay(t *testing.T) {
	t.Parallel()
	newShell(t).run(0, "demo").says(`usual way: +[1-9]\d* of \d{3} requests failed`, `planned way: 0 of \d{3} requests failed`, "handshake failure")
}
