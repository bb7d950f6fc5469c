//go:build linux

package faults_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/rig"
)

// memoryCap is 256 MiB of writable memory, touched or not. A gateway that asks for more dies.
const memoryCap = 256 << 20

func cappedSite(t *testing.T, settings ...string) *site {
	t.Parallel()
	s := newSite(t, settings...)
	s.Start()
	s.limit(unix.RLIMIT_DATA, memoryCap)
	return s
}

// peakMemory is the most that the gateway has ever had resident.
func (s *site) peakMemory() string {
	_, rest, _ := strings.Cut(s.Read(fmt.Sprintf("/proc/%d/status", s.Gateway.Process.Pid)), "VmHWM:")
	var kB float64
	fmt.Sscan(rest, &kB)
	return megabytes(kB * 1024)
}

func megabytes(bytes float64) string { return fmt.Sprintf("%.1f MB", bytes/1e6) }

func TestEachLimitOfARequestIsServedUpToItsEdgeAndRefusedPastIt(t *testing.T) {
	s := cappedSite(t)
	padded := func(size int) string { return `{"input":"job-1."}` + strings.Repeat(" ", size-18) }
	nested := func(depth int) string {
		return `{"input":"job-1.","metadata":{"a":` + strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2) + `}}`
	}
	metadata := func(size int) string {
		return `{"input":"job-1.","metadata":{"a":"` + strings.Repeat("a", size-8) + `"}}`
	}
	session := func(length int) string {
		return `{"input":"job-1.","session_key":"` + strings.Repeat("a", length) + `"}`
	}

	s.accepted(s.llm(padded(1 << 20)))
	s.Answers(replyOn(t, s.trickle(s.head(1<<20+1))), http.StatusRequestEntityTooLarge, "1048576") // before any of it is sent
	s.accepted(s.llm(nested(64)))
	s.Answers(s.llm(nested(65)), http.StatusBadRequest, "64 levels")
	s.Answers(s.llm(nested(500_000)), http.StatusBadRequest, "64 levels")
	s.accepted(s.llm(metadata(8 << 10)))
	s.Answers(s.llm(metadata(8<<10+1)), http.StatusBadRequest, "metadata", "8192")
	s.accepted(s.llm(session(255)))
	s.Answers(s.llm(session(256)), http.StatusBadRequest, "session_key", "255")
	s.accepted(s.llm(padded(18), "X-Padding: "+strings.Repeat("a", 31<<10)))
	s.Answers(s.sync(strings.Repeat("word ", 200_000)), http.StatusBadRequest, "context_window")
	s.Equal(len(s.Ollama.Requests()), 5)
}

func TestAHeaderOrABodyWithoutEndIsRefused(t *testing.T) {
	s := cappedSite(t)
	start := "POST /v1/webhooks/llm HTTP/1.1\r\nHost: localhost\r\n" + rig.Bearer(s.hook.Secret) + "\r\n"
	for status, parts := range map[int][2]string{
		http.StatusRequestHeaderFieldsTooLarge: {start, "X-More: a\r\n"},
		http.StatusRequestEntityTooLarge:       {start + "Transfer-Encoding: chunked\r\n\r\n", "1000\r\n" + strings.Repeat(" ", 0x1000) + "\r\n"},
	} {
		conn := s.trickle(parts[0])
		go func() {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(conn, parts[1])
			}
		}()
		s.Answers(replyOn(t, conn), status)
	}
	s.accepted(s.sync("job-1."))
}

func TestOneConnectionTooManyIsRefusedWhileTheOthersHoldAllThatTheyMay(t *testing.T) {
	s := cappedSite(t)
	unfinished := strings.Replace(s.head(1<<20), "\r\n", "\r\nX-Padding: "+strings.Repeat("a", 31<<10)+"\r\n", 1) + strings.Repeat(" ", 64<<10)
	var open []io.Closer
	for range 512 {
		open = append(open, s.trickle(unfinished))
	}
	s.Answers(replyOn(t, s.trickle("GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")), http.StatusServiceUnavailable, "512 connections")

	for _, conn := range open {
		conn.Close()
	}
	s.Eventually("connections are served again", func() bool {
		response, err := rig.Send(rig.NewRequest(t, http.MethodGet, s.Home.URL+"/health", ""))
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	s.accepted(s.sync("job-1."))
	figure(t, "Peak memory with 512 connections that each hold 95 KiB", s.peakMemory())
}

func TestManyOfTheLargestCallsAtOnceFitInMemory(t *testing.T) {
	rig.Slow(t)
	s := cappedSite(t)
	s.Ollama.Script(ollamatest.Hang())
	s.accepted(s.async("job-1."))
	s.Ollama.Await(1)
	s.Home.Must("webhooks", "update", "jobs", "--instructions", "Sum it up.") // so that a long input is taken
	body := fmt.Sprintf(`{"input":%q,"callback_url":%q}`, strings.Repeat("a", 1<<20-100), s.Receiver.URL)
	var senders sync.WaitGroup
	for range 32 {
		senders.Go(func() {
			if reply := s.llm(body); reply.Status != http.StatusAccepted && !reply.Says("try again shortly") {
				t.Errorf("a large call got %d: %s", reply.Status, reply.Body)
			}
		})
	}
	senders.Wait()
	s.True(s.count(`calls`) > 8)
	figure(t, "Peak memory with 32 calls of 1 MiB at once", s.peakMemory())
}
