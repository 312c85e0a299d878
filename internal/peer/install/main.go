// Command install adds the outside programs that Mercer's tests compare it with.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/mercer-ml/mercer/internal/peer"
)

func main() {
	if err := peer.Install(context.Background(), os.Stderr, peer.ForTests...); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
