package engine

import "syscall"

// wakesWithoutParent has the kernel wake a paused engine when this process dies. A process group of its own is not
// enough for that, since the kernel wakes only a group whose every thread had already stopped.
func wakesWithoutParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGCONT}
}
