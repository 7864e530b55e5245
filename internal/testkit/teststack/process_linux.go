package teststack

import "syscall"

// diesWithParent covers a test that times out, which runs no clean-up.
func diesWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
