package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// visitors is a clock that moves only while something sleeps, and that visits the
// site at each full minute. So no minute is missed, however slow the machine is.
type visitors struct {
	hosts   []string
	client  *http.Client
	elapsed atomic.Int64

	moving       sync.Mutex
	sent, failed int
	firstFailure error
	badMinutes   []bool
}

func (v *visitors) Now() time.Time { return time.Unix(0, v.elapsed.Load()) }

func (v *visitors) Sleep(ctx context.Context, d time.Duration) error {
	for end := v.Now().Add(d); v.Now().Before(end) && ctx.Err() == nil; {
		v.stepTowards(end)
	}
	return ctx.Err()
}

func (v *visitors) stepTowards(end time.Time) {
	v.moving.Lock()
	defer v.moving.Unlock()
	nextVisit := v.Now().Truncate(time.Minute).Add(time.Minute)
	if end.Before(nextVisit) {
		v.elapsed.Store(max(end.UnixNano(), v.elapsed.Load()))
		return
	}
	v.elapsed.Store(nextVisit.UnixNano())
	failedBefore := v.failed
	for _, host := range v.hosts {
		v.sent++
		if err := v.visit(host); err != nil {
			v.failed++
			v.firstFailure = cmp.Or(v.firstFailure, err)
		}
	}
	v.badMinutes = append(v.badMinutes, v.failed > failedBefore)
}

func (v *visitors) visit(host string) error {
	response, err := v.client.Get("https://" + host + "/")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", host, response.Status)
	}
	return nil
}

// timeline has a character for every three minutes.
func (v *visitors) timeline() (marks string) {
	for minutes := range slices.Chunk(v.badMinutes, 3) {
		if slices.Contains(minutes, true) {
			marks += "X"
		} else {
			marks += "."
		}
	}
	return marks
}
