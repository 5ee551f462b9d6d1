//go:build peers && linux

package main

import (
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/peers"
)

func (s settings) report(results []result) string {
	var taskRows, quotaRows, slowRows [][]any
	for _, r := range results {
		for i, task := range tasks {
			taskRows = append(taskRows, append([]any{r.domains, task.title}, sideBySide(r.safelb[i], r.tofu[i])...))
		}
		least := leastTime(r.quota.writes)
		quotaRows = append(quotaRows, []any{r.domains, r.quota.writes, seconds(r.quota.took), seconds(least), excess(r.quota.took, least), r.quota.throttled})
		slowRows = append(slowRows, []any{r.domains, seconds(r.slow.wall), seconds(r.slow.criticalPath), excess(r.slow.wall, r.slow.criticalPath)})
	}
	return strings.Join([]string{
		fmt.Sprintf("%d cores, %s, %s a request. safelb: the median of %d runs. OpenTofu: one run.\n", runtime.NumCPU(), runtime.Version(), latency, s.runs),
		table(taskRows, "Domains", "Task", "safelb", "OpenTofu", "Times faster", "safelb requests", "OpenTofu requests", "safelb memory", "OpenTofu memory", "Times smaller"),
		fmt.Sprintf("First apply under %d requests a minute, in simulated time at %g times real time:\n", quotaPerMinute, s.speed),
		table(quotaRows, "Domains", "Certificate Manager writes", "Last write", "Least time", "Over by", "429 answers"),
		fmt.Sprintf("First apply with operations of %s:\n", operationTime),
		table(slowRows, "Domains", "Wall time", "Critical path", "Over by"),
	}, "\n")
}

// sideBySide takes a zero run for OpenTofu if that was left out.
func sideBySide(ours, theirs peers.Run) []any {
	if theirs.Wall == 0 {
		return []any{seconds(ours.Wall), "-", "-", ours.Requests, "-", mebibytes(ours.Memory), "-", "-"}
	}
	return []any{
		seconds(ours.Wall), seconds(theirs.Wall), ratio(theirs.Wall, ours.Wall),
		ours.Requests, theirs.Requests,
		mebibytes(ours.Memory), mebibytes(theirs.Memory), ratio(theirs.Memory, ours.Memory),
	}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func mebibytes(bytes int64) string { return fmt.Sprintf("%.0f MiB", float64(bytes)/(1<<20)) }

func ratio[T ~int64](a, b T) string { return fmt.Sprintf("%.1f", float64(a)/float64(b)) }

func excess(took, least time.Duration) string {
	if least == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*float64(took-least)/float64(least))
}

func table(rows [][]any, headings ...any) string {
	format := strings.Repeat("| %v ", len(headings)) + "|\n"
	var b strings.Builder
	fmt.Fprintf(&b, format, headings...)
	b.WriteString(strings.Repeat("|---", len(headings)) + "|\n")
	for _, row := range rows {
		fmt.Fprintf(&b, format, row...)
	}
	return b.String()
}
