package app

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
	"picoclaw-lite/web/goclaw"
)

// A call with files may take hours, so send waits this long for a gateway that restarts under it.
const (
	restartPatience = 5 * time.Minute
	restartPoll     = 500 * time.Millisecond
)

var errHungUp = errors.New("the gateway hung up before the answer: `picoclaw-lite calls list` shows what became of the call")

// follower shows a call's events as they come.
type follower struct {
	*activity
	records
	callID string
	shown  int // steps; each new stream starts with the first again
}

// follow returns the call's result. If resumes is set, it follows the call across a restart of the gateway.
func (f *follower) follow(ctx context.Context, response *http.Response, resumes bool) (web.Outcome, error) {
	for {
		outcome, err := f.read(response.Body)
		response.Body.Close()
		if ctx.Err() != nil {
			return outcome, ctx.Err()
		}
		gatewayStopped := errors.Is(err, errHungUp) || err != nil && err.Error() == web.CallIsKept
		if !gatewayStopped || !resumes || f.callID == "" {
			return outcome, err
		}
		defer f.cancelIfInterrupted(ctx)
		if response, err = f.reconnect(ctx); err != nil {
			return outcome, err
		}
	}
}

func (f *follower) reconnect(ctx context.Context) (*http.Response, error) {
	f.endLine()
	f.note("Waiting for the gateway to come back. The call %s is kept.", f.callID)
	for deadline := time.Now().Add(restartPatience); ; {
		time.Sleep(restartPoll)
		response, err := f.request(ctx, http.MethodGet, web.CallPath(f.callID)+"/events", f.tenant, "", nil)
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return response, err
		}
	}
}

// cancelIfInterrupted ends the call after a Ctrl-C. Hanging up does so only on the connection that made it.
func (f *follower) cancelIfInterrupted(ctx context.Context) {
	if ctx.Err() != nil {
		_, _, _ = f.db.Cancel(f.tenant, f.callID, "its caller stopped waiting") // it may have ended meanwhile
	}
}

// read follows one stream of events up to the result.
func (f *follower) read(events io.Reader) (outcome web.Outcome, err error) {
	lines, event, steps := bufio.NewReader(events), "", 0
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return outcome, errHungUp
		}
		field, data, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(": "))
		if string(field) == "event" {
			event = string(data)
		}
		switch {
		case string(field) != "data":
		case event == goclaw.EventResult:
			err := json.Unmarshal(data, &outcome)
			return outcome, err
		case event == goclaw.EventStep:
			steps++
			if steps > f.shown {
				f.shown = steps
				f.showStep(decodeStep(data))
			}
		default:
			if err := f.showEvent(event, data); err != nil {
				return outcome, err
			}
		}
	}
}

func (f *follower) showEvent(event string, text []byte) error {
	var data struct {
		web.Receipt
		goclaw.Text
		Error *store.Error `json:"error"`
	}
	if err := json.Unmarshal(text, &data); err != nil {
		return err
	}
	f.callID = cmp.Or(f.callID, data.CallID)
	switch {
	case data.Error != nil:
		return data.Error
	case data.Waiting != nil && data.Detail != "":
		f.endLine()
		f.note("Waiting, since %s", data.Detail)
	case event == goclaw.EventDiscard:
		f.endLine()
	case event == goclaw.EventText:
		f.text(data.Text.Text)
	}
	return nil
}
