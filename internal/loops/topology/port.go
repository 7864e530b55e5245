package topology

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/ibscope/ibscope/internal/base/program"
)

// These match each way of writing ibnetdiscover's options for the local port.
var (
	adapterArgument = regexp.MustCompile(`\s(?:-C\s*|--Ca[=\s]\s*)(\S+)`)
	portArgument    = regexp.MustCompile(`\s(?:-P\s*|--Port[=\s]\s*)(\S+)`)
)

// isIbnetdiscover is false for a command that wraps it, such as ssh, which may run it on another host.
func isIbnetdiscover(discover program.Program) bool {
	return filepath.Base(discover.Name()) == "ibnetdiscover"
}

// PortIn returns the local port that the arguments of ibnetdiscover choose. Zero values stand for no choice.
func PortIn(discover program.Program) (adapter string, port uint8) {
	if !isIbnetdiscover(discover) {
		return "", 0
	}
	if given := adapterArgument.FindStringSubmatch(discover.Line); given != nil {
		adapter = given[1]
	}
	if given := portArgument.FindStringSubmatch(discover.Line); given != nil {
		number, _ := strconv.ParseUint(given[1], 0, 8) // ibnetdiscover itself refuses a bad one.
		port = uint8(number)
	}
	return adapter, port
}

// command has ibnetdiscover go through our local port, unless its arguments choose one. Left to itself it may pick another fabric's.
func (w *Watcher) command() program.Program {
	command := w.Discover
	if !isIbnetdiscover(command) || adapterArgument.MatchString(command.Line) || portArgument.MatchString(command.Line) {
		return command
	}
	if w.openPort() == nil {
		local := w.walker.Port.Local()
		command.Line += fmt.Sprintf(" -C %s -P %d", local.SubnetAdapter, local.Planes[0])
		return command
	}
	// It may have rights that we lack.
	if w.Local.Wanted.Adapter != "" {
		command.Line += " -C " + w.Local.Wanted.Adapter
	}
	if w.Local.Wanted.Port != 0 {
		command.Line += fmt.Sprintf(" -P %d", w.Local.Wanted.Port)
	}
	return command
}
