// Command rift-agent is the part of Rift that runs in containers, for a Rift that
// is itself built for another OS or processor. Rift starts it; people do not.
package main

import (
	"fmt"
	"os"

	_ "github.com/rift-harness/rift/internal/doctor" // Its imports have every role, which each takes up as it is initialized.
)

func main() {
	fmt.Fprintln(os.Stderr, "rift-agent runs in Rift's containers: keep it beside rift, and run that")
	os.Exit(2)
}
