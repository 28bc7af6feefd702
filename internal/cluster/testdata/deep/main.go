// Command deep calls descend 1,000 times, on stacks that keep growing, while
// the garbage collector keeps interrupting.
package main

import (
	"runtime"
	"sync"
	"syscall"
	"time"
)

//go:noinline
func descend(depth int) int {
	var frame [300]int
	if frame[depth] = depth; depth == 1 {
		return 1
	}
	return descend(depth-1) + frame[depth]
}

func main() {
	go func() {
		for {
			runtime.GC()
			time.Sleep(time.Millisecond)
		}
	}()
	var all sync.WaitGroup
	for range 50 {
		all.Go(func() {
			if descend(20) != 210 {
				panic("the sum is wrong")
			}
		})
	}
	all.Wait()
	_, _ = syscall.Write(1, []byte("done\n"))
	select {}
}
