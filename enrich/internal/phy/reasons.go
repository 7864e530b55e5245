package phy

import (
	"fmt"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

// reasons has the codes of the PDDR register's page 6.
var reasons = map[uint32]string{
	1: "an unknown cause", 2: "a high error rate", 3: "lost block lock", 4: "lost lane alignment", 5: "lost FEC synchronization",
	6: "lost PLL lock", 7: "a FIFO overflow", 8: "a false skip condition", 9: "too many minor errors", 10: "a retransmission timeout",
	11: "heartbeat errors", 12: "the credit watchdog", 13: "too many link integrity errors", 14: "a buffer overrun",
	15: "an out-of-band command", 16: "an out-of-band command, at a high error rate",
	17: "an in-band command", 18: "an in-band command, at a high error rate",
	20: "a fault that its peer signalled", 21: "its peer training again", 22: "a management command",
	23: "an unplugged cable", 24: "a module that could not be read", 25: "overheating", 26: "a fault in the current", 27: "the power budget",
}

// DownReason says in words why a link last went down, or returns "" if the port does not tell.
func DownReason(cause *schema.LinkDownCause) string {
	var parts []string
	add := func(code uint32, where string) {
		if words, known := reasons[code]; known {
			parts = append(parts, words+where)
		} else if code != 0 {
			parts = append(parts, fmt.Sprintf("reason %d%s", code, where))
		}
	}
	const thisEnd, otherEnd = 1, 2
	local, remote := cause.GetLocalReason(), cause.GetRemoteReason()
	if cause.GetBlame() != otherEnd || remote == 0 {
		add(local, " at this end")
	}
	if cause.GetBlame() != thisEnd || local == 0 {
		add(remote, " at the other end")
	}
	return strings.Join(parts, ", and ")
}
