//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestScheduling(t *testing.T) {
	figures := newFigures(t, "Scheduling")
	t.Run("stacks", func(t *testing.T) { measureSwitches(t, figures) })
	t.Run("sync", func(t *testing.T) { measureOvertaking(t, figures) })
}

// measureSwitches queues calls from stacks with prefixes of their own, in turn, each stack with two conversations.
func measureSwitches(t *testing.T, figures *table) {
	const calls, stacks, conversations = 24, 3, 6
	model := newModel(t)
	g := newGateway(t, model.url).start()
	requests := make(chan []byte, calls)
	queued := make(chan struct{})
	model.watch(func(body []byte) {
		<-queued
		requests <- body
	})
	for n := range calls {
		stack := fmt.Sprint("stack", n%stacks)
		g.home.Write("workspaces/"+stack+"/AGENTS.md", "You work for "+stack)
		g.submitToStack(stackRequest{StackID: stack, ConfigDir: stack, ConversationID: fmt.Sprint(n % conversations), Message: fmt.Sprint("#", n)})
	}
	close(queued)
	g.receiver.await(calls)

	var prefixes []string
	var started []int
	passedOver, inOrder := 0, true
	for range calls {
		body := <-requests
		n := numberOf(body)
		later := slices.DeleteFunc(slices.Clone(started), func(other int) bool { return other < n })
		passedOver = max(passedOver, len(later))
		inOrder = inOrder && !slices.Contains(later, n+conversations)
		prefixes, started = append(prefixes, prefixOf(body)), append(started, n)
	}
	switches := len(slices.Compact(prefixes)) - 1
	figures.row("Prefix switches for 24 calls from 3 stacks", fmt.Sprint(switches), fmt.Sprint(calls-1, " in order of arrival"), target("8", switches <= 8))
	figures.row("Most later calls that went before one of them", fmt.Sprint(passedOver), "", target("conversations in order", inOrder))
}

// numberOf reads the number after # in a request's last message.
func numberOf(body []byte) int {
	var request struct{ Messages []message }
	check(json.Unmarshal(body, &request))
	last := []byte(request.Messages[len(request.Messages)-1].Content)
	return must(strconv.Atoi(string(last[bytes.LastIndexByte(last, '#')+1:])))
}

// measureOvertaking makes a sync call while the model is at work on the first of a backlog.
func measureOvertaking(t *testing.T, figures *table) {
	const backlog, thinking = 1000, 200 * time.Millisecond
	model := newModel(t)
	g := newGateway(t, model.url).start()
	release := model.hold(t)
	g.flood(backlog)
	begun := make(chan bool, backlog+1)
	model.watch(func(body []byte) {
		begun <- bytes.Contains(body, []byte("urgent"))
		time.Sleep(thinking)
	})
	release()
	<-begun
	took := timed(func() { g.sync("urgent", "") })
	waitedFor := 1
	for !<-begun {
		waitedFor++
	}
	figures.row("A sync call behind 1,000 async calls of 200 ms each", fmt.Sprintf("%s; waited for %d", span(took), waitedFor),
		span((backlog+1)*thinking)+" in order of arrival", target("waits for 1", waitedFor == 1))
}
