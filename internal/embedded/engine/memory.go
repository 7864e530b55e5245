package engine

import (
	"fmt"
	"os"
	"strings"
)

// ReaderMemoryBytes is what all queries of a read-only user may take together. It is at most
// half of the engine's memory, so that a dashboard cannot make the worker's inserts fail.
func (Config) ReaderMemoryBytes() int64 {
	const most, shareOfMachine = 4_000_000_000, 4
	limit := int64(most)
	if kibibytes, ok := numberIn("/proc/meminfo", "MemTotal:"); ok {
		limit = min(limit, kibibytes*1024/shareOfMachine)
	}
	// A container or a systemd unit may have less than the machine. Without a limit, this file says "max".
	groups, _ := os.ReadFile("/proc/self/cgroup")
	_, group, _ := strings.Cut(string(groups), "0::")
	if bytes, ok := numberIn("/sys/fs/cgroup"+strings.TrimSpace(group)+"/memory.max", ""); ok {
		limit = min(limit, bytes/shareOfMachine)
	}
	return limit
}

// numberIn returns the number that follows a label in one of the kernel's files.
func numberIn(path, label string) (number int64, ok bool) {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(text), label)
	_, err := fmt.Sscan(rest, &number)
	return number, err == nil
}
