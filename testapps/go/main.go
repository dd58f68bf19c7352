// A Go program, which no preload can watch.
package main

import "time"

func main() {
	time.Sleep(10 * time.Millisecond)
}
