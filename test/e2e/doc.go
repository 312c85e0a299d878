// Package e2e holds only tests. They run the four commands as processes of their own, on Linux, and give them a
// full disk, a kill, a closed pipe or input past a limit, under a cap on memory and time.
package e2e
