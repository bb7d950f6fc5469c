package goclaw

import (
	"encoding/json"
	"net/http"
	"time"

	"picoclaw-lite/store"
	"picoclaw-lite/web/delivery"
	"picoclaw-lite/web/signature"
)

// Outcome is a call as its caller sees it: in a sync answer, a poll and a callback.
type Outcome struct {
	CallID       string          `json:"call_id"`
	DeliveryID   string          `json:"delivery_id,omitempty"`
	AgentID      string          `json:"agent_id"`
	Status       store.Status    `json:"status"`
	Output       string          `json:"output"`
	OutputJSON   json.RawMessage `json:"output_json,omitempty"`
	Usage        store.Usage     `json:"usage"`
	FinishReason string          `json:"finish_reason,omitempty"`
	ToolsRun     []string        `json:"tools_run"`
	Metadata     json.RawMessage `json:"metadata"`
	Error        string          `json:"error"`
	ErrorCode    store.Code      `json:"error_code,omitempty"`
}

// OutcomeOf shows a call as it stands.
func OutcomeOf(call store.Call) Outcome {
	result := call.Result
	outcome := Outcome{
		CallID: call.ID, AgentID: call.AgentID, Status: call.Status, Output: result.Output, OutputJSON: result.OutputJSON,
		Usage: result.Usage, FinishReason: result.FinishReason, ToolsRun: append([]string{}, result.ToolsRun...), Metadata: call.Job.Metadata,
	}
	if outcome.Metadata == nil {
		outcome.Metadata = json.RawMessage("{}")
	}
	if result.Failure != nil {
		outcome.Error, outcome.ErrorCode = result.Failure.Message, result.Failure.Code
	}
	return outcome
}

// Callback writes a call's result, signed with the secret that its webhook has now.
func Callback(db *store.Store, parcel store.Parcel, now time.Time) (delivery.Message, error) {
	webhook, err := db.WebhookByID(parcel.Call.WebhookID)
	if err != nil {
		return delivery.Message{}, err
	}
	secret, err := db.Secret(webhook)
	if err != nil {
		return delivery.Message{}, err
	}
	outcome := OutcomeOf(parcel.Call)
	outcome.DeliveryID = parcel.Delivery.ID
	if outcome.Status == store.Cancelled {
		outcome.Status = store.Failed // the spec's receivers know only done and failed
	}
	body, err := store.Marshal(outcome)
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"goclaw-webhook/1"}}
	signature.SignCallback(header, secret.SigningKey(), parcel.Delivery.ID, now, body)
	return delivery.Message{Header: header, Body: body}, err
}
