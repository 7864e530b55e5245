//go:build !linux

package engine

import "syscall"

// wakesWithoutParent gives the engine a process group of its own. The kernel wakes a stopped group that loses its parent.
func wakesWithoutParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
