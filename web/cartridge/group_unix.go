//go:build unix

package cartridge

import (
	"os/exec"
	"syscall"
)

// startGroup starts a program in a process group of its own, which kill ends.
func startGroup(cmd *exec.Cmd) (kill func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }, cmd.Start()
}
