package brokerlog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// segment is one file of a partition's log. kfake names it after its first offset.
type segment struct{ first, bytes int64 }

// segments are a partition's files, oldest first.
type segments []segment

func (l Log) partitionDir(partition int) string {
	return filepath.Join(l.Dir, "partitions", fmt.Sprintf("%s-%d", l.Topic, partition))
}

// partitions returns those that have had a message.
func (l Log) partitions() ([]int, error) {
	entries, err := os.ReadDir(filepath.Join(l.Dir, "partitions"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var partitions []int
	for _, entry := range entries {
		number, isOurs := strings.CutPrefix(entry.Name(), l.Topic+"-")
		if partition, err := strconv.Atoi(number); isOurs && err == nil {
			partitions = append(partitions, partition)
		}
	}
	return partitions, err
}

func (l Log) segments(partition int) (segments, error) {
	entries, err := os.ReadDir(l.partitionDir(partition))
	var all segments
	for _, entry := range entries {
		number, isSegment := strings.CutSuffix(entry.Name(), ".dat")
		first, numberErr := strconv.ParseInt(number, 10, 64)
		if info, infoErr := entry.Info(); isSegment && numberErr == nil && infoErr == nil {
			all = append(all, segment{first, info.Size()})
		}
	}
	slices.SortFunc(all, func(a, b segment) int { return cmp.Compare(a.first, b.first) })
	return all, err
}

func (s segments) bytes() (total int64) {
	for _, segment := range s {
		total += segment.bytes
	}
	return total
}

// spare returns how many of the oldest segments lie wholly before an offset, and leave so many bytes behind them.
// It never counts the last message's, because kfake restarts an emptied log from offset 0.
func (s segments) spare(before, leaveBytes int64) (count int) {
	for left := s.bytes(); count+1 < len(s) && s[count+1].first <= before; count++ {
		left -= s[count].bytes
		if left < max(1, leaveBytes) {
			break
		}
	}
	return count
}
