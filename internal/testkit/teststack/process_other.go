//go:build !linux

package teststack

import "syscall"

func diesWithParent() *syscall.SysProcAttr { return nil }
