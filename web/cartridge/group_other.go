//go:build !unix

package cartridge

import "os/exec"

// startGroup starts a program. Here kill ends it, but not its children.
func startGroup(cmd *exec.Cmd) (kill func(), err error) {
	return func() { _ = cmd.Process.Kill() }, cmd.Start()
}
