//go:build peers && linux

package peers

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// memoryMeter samples the resident memory of a process tree. The kernel's own figure
// for a child will not do: it does not add processes up, and starts at the parent's size.
type memoryMeter struct {
	inTree map[int]bool // of each process seen so far
	peak   int64
}

func newMemoryMeter() *memoryMeter {
	m := &memoryMeter{inTree: map[int]bool{}}
	for _, pid := range processes() {
		m.inTree[pid] = false
	}
	return m
}

// watch samples until stop is called: often at first, and then seldom enough not to slow the tree.
func (m *memoryMeter) watch(root int) (stop func() int64) {
	m.inTree[root] = true
	result := make(chan int64)
	go func() {
		for start := time.Now(); ; m.sample() {
			select {
			case result <- m.peak:
				return
			case <-time.After(min(5*time.Millisecond+time.Since(start)/100, 50*time.Millisecond)):
			}
		}
	}()
	return func() int64 { return <-result }
}

func (m *memoryMeter) sample() {
	var sum int64
	for _, pid := range processes() {
		inTree, seen := m.inTree[pid]
		if seen && !inTree {
			continue
		}
		// A process that has just ended reads as empty.
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		m.inTree[pid] = inTree || m.inTree[int(statusField(status, "PPid"))]
		if m.inTree[pid] {
			sum += statusField(status, "VmRSS") << 10
			m.peak = max(m.peak, sum, statusField(status, "VmHWM")<<10)
		}
	}
}

func processes() (pids []int) {
	entries, _ := os.ReadDir("/proc") // Main could not have started without it
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// statusField returns a number in /proc/PID/status, or 0 if it is absent.
func statusField(status []byte, name string) int64 {
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseInt(strings.Trim(line, " \tkB"), 10, 64)
	return n
}
