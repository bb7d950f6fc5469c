package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

func (p *program) printCall(r records, call web.CallDetail) {
	ended, usage := !call.CompletedAt.IsZero(), call.Usage
	p.fields("id", call.ID, "task", call.TaskID, "rerun of", call.RerunOf, "status", call.Status)
	if call.Waiting != nil {
		p.fields("waits", waitingText(call.Waiting)+"\n"+call.Waiting.Detail)
	}
	p.fields("via", fmt.Sprintf("%s, %s", call.Entrance, call.Mode), "webhook", r.webhookName(call.WebhookID),
		"agent", r.agentName(call.AgentID), "model", call.Model+when(call.Host != "", " at "+call.Host),
		"created", localTime(call.CreatedAt),
		"waited", when(ended, millis(call.WaitedMS)), "took", when(ended, millis(call.DurationMS)),
		"tokens", when(usage.TotalTokens > 0, fmt.Sprintf("%d read, %d written", usage.PromptTokens, usage.CompletionTokens)),
		"tools run", strings.Join(call.ToolsRun, ", "))
	if call.Spec != nil {
		p.fields("ran with", specText(*call.Spec))
	}
	if len(call.Gathered) == 0 {
		p.printMessages(call.Input)
	}
	for i, event := range call.Gathered {
		p.fields(fmt.Sprintf("event %d", i+1), localTime(event.ArrivedAt))
		p.printMessages(event.Input)
	}
	for i, step := range call.Steps {
		p.fields(fmt.Sprintf("step %d", i+1), describeStep(decodeStep(step)))
	}
	p.fields("output", call.Output, "cut off", when(call.FinishReason == "length", cutOffNote), "error", call.Error)
	for _, d := range call.Deliveries {
		label := "callback"
		if d.Escalation != nil {
			label = "escalation"
		}
		p.fields(label, fmt.Sprintf("%s, to %s (%s)", d.Status, d.Receiver, d.ID))
		for _, attempt := range d.History {
			result := cmp.Or(attempt.Error, fmt.Sprintf("the receiver answered %d", attempt.StatusCode))
			p.fields(fmt.Sprintf("  attempt %d", attempt.Number), localTime(attempt.At)+"  "+result)
		}
		lastHeard := len(d.History) > 0 && d.History[len(d.History)-1].Error == d.LastError
		p.fields("  held by", when(!lastHeard, d.LastError), "  next", localTime(d.NextAttemptAt))
	}
}

func (p *program) printMessages(messages []store.Message) {
	for _, message := range messages {
		p.fields(message.Role, message.Content)
		for _, file := range message.Files {
			p.fields("file", fmt.Sprintf("%s (%s)", cmp.Or(file.Name, "without a name"), byteSize(file.Size)))
		}
	}
}

// specText shows each part of a spec on a line.
func specText(spec store.Spec) (text string) {
	values := store.Values(spec)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text += fmt.Sprintf("%s: %s\n", name, oneLine(cmp.Or(values.Text(name), string(values[name]))))
	}
	return text
}

func waitingText(waiting *web.Waiting) string {
	if waiting == nil {
		return ""
	}
	return fmt.Sprintf("for %s, %d ahead", map[web.WaitingFor]string{
		web.WaitingForTurn: "its turn", web.WaitingForBurst: "more events",
		web.WaitingForHost: "Ollama", web.WaitingForDisk: "a disk", web.WaitingForGateway: "the gateway",
	}[waiting.For], waiting.Position)
}

// addWaiting asks the gateway where the unfinished ones among the calls stand, since only it knows.
func (r records) addWaiting(ctx context.Context, calls []web.CallSummary) {
	var ids []string
	for _, call := range calls {
		if call.CompletedAt.IsZero() {
			ids = append(ids, call.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	state, unreachable := r.queueState(ctx, r.tenant, ids)
	var unfinished []store.QueuedCall
	if unreachable != nil {
		unfinished, _ = r.db.Unfinished() // without them, no place is shown
	}
	for i := range calls {
		calls[i].Waiting = state.Calls[calls[i].ID]
		if ahead := slices.IndexFunc(unfinished, func(q store.QueuedCall) bool { return q.ID == calls[i].ID }); ahead >= 0 {
			calls[i].Waiting = &web.Waiting{Position: ahead, For: web.WaitingForGateway, Detail: unreachable.Error()}
		}
	}
}
