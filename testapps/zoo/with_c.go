// Adds a loop in C, on one of Go's threads, which the library hooks and the recorder samples.
package main

/*
#include <sys/epoll.h>
#include <unistd.h>

static int turn_loop(void) {
	int loop = epoll_create1(0), turns = 0;
	for (; turns < 5 && epoll_wait(loop, &(struct epoll_event){0}, 1, 1) < 1; turns++)
		for (volatile int i = 0; i < 10000000; i++) {
		}
	close(loop);
	return turns;
}
*/
import "C"
import "fmt"

func init() {
	withC = func() { fmt.Println(C.turn_loop()) }
}
