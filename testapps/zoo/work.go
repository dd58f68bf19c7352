// Everyday work: files, goroutines, a timer, a child, a loopback server and a signal.
package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

var withC = func() {}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func crunch(data []byte) []byte {
	for i := 0; i < 50000; i++ {
		sum := sha256.Sum256(data)
		data = sum[:]
	}
	return data
}

func main() {
	results := make(chan []byte)
	time.AfterFunc(20*time.Millisecond, func() { results <- crunch(nil) })
	withC()
	must(0, os.WriteFile("data.bin", bytes.Repeat(<-results, 40000), 0o644))
	fmt.Print(string(must(exec.Command("cksum", "data.bin").Output())))

	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		fmt.Fprintf(answer, "%x", crunch(must(io.ReadAll(request.Body))))
	}))
	for i := 0; i < 3; i++ {
		fmt.Println(string(must(io.ReadAll(must(http.Post(server.URL, "", must(os.Open("data.bin")))).Body))))
	}

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	must(0, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
	<-signals
	fmt.Fprintln(os.Stderr, "done")
}
