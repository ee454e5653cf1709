// Waits in one way after another, 200 ms each. Only the first two keep a thread.
package main

import (
	"os"
	"os/exec"
	"syscall"
	"time"
)

const pause = 200 * time.Millisecond

//go:noinline
func lockFile(file *os.File) { syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }

//go:noinline
func reap() { exec.Command("sleep", "0.2").Run() }

func main() {
	held, _ := os.Create("ledger.db")
	wanted, _ := os.Open("ledger.db")
	lockFile(held)
	time.AfterFunc(pause, func() { held.Close() })
	lockFile(wanted)
	reap()
	time.Sleep(pause)
}
