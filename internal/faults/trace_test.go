//go:build linux

package faults

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A moment is a step of the work, not a time: the entry to, or the return from,
// a system call that changes a file or speaks to the server. So moments fall in
// the same places however loaded the machine is.

// syscallInfo is the start of Linux's ptrace_syscall_info.
type syscallInfo struct {
	op     uint8
	_      [23]byte
	number uint64
	args   [6]uint64
}

func (call *syscallInfo) isStep() bool {
	const wakeUp = 8 // what the runtime writes to its own poller
	return call.number == unix.SYS_WRITE && call.args[2] != wakeUp || call.number == unix.SYS_OPENAT && call.args[2]&unix.O_CREAT != 0 ||
		slices.Contains([]uint64{unix.SYS_PWRITE64, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_FTRUNCATE, unix.SYS_FALLOCATE,
			unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_UNLINKAT}, call.number)
}

// trace runs a command and signals it at a moment, counted from 1, or with 0 at
// none. It returns how many moments there were.
func (s *site) trace(args []string, moment int, signal syscall.Signal) (o outcome, moments int) {
	runtime.LockOSThread() // a thread is the tracer
	defer runtime.UnlockOSThread()
	p := s.command(args...)
	messages, err := os.Create(s.path("messages"))
	s.check(err)
	defer messages.Close()
	child, err := os.StartProcess(p.Path, p.Args, &os.ProcAttr{Dir: p.Dir, Env: p.Environ(), Files: []*os.File{nil, messages, messages},
		Sys: &syscall.SysProcAttr{Ptrace: true, Setpgid: true}})
	if errors.Is(err, unix.EPERM) {
		s.Skip("this system lets no process trace its child")
	}
	s.check(err)
	defer child.Release()
	defer time.AfterFunc(hang, func() { _ = child.Kill() }).Stop()
	inStep := map[int]bool{} // by thread
	for first := true; ; first = false {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-child.Pid, &status, unix.WALL, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		s.check(err)
		if !status.Stopped() {
			if thread == child.Pid {
				return outcome{args: args, status: status.ExitStatus(), stderr: s.read("messages")}, moments
			}
			continue
		}
		pass := 0
		switch stop := status.StopSignal(); {
		case first:
			s.check(unix.PtraceSetOptions(thread, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL))
		case stop == unix.SIGTRAP|0x80:
			var call syscallInfo
			_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(call), uintptr(unsafe.Pointer(&call)), 0, 0)
			returns := inStep[thread]
			inStep[thread] = call.op == unix.PTRACE_SYSCALL_INFO_ENTRY && call.isStep()
			if returns || inStep[thread] {
				moments++
				if moments == moment {
					_ = child.Signal(signal) // it may be exiting
				}
			}
		case stop != unix.SIGTRAP && stop != unix.SIGSTOP: // which tell of new threads
			pass = int(stop)
		}
		_ = unix.PtraceSyscall(thread, pass) // it may have been killed
	}
}
