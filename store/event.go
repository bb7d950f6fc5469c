package store

import (
	"database/sql"
	"errors"
	"strings"
	"time"
)

// maxEvents is how many triggers one call gathers at most.
const maxEvents = 1000

// Event is one trigger of a call that gathers.
type Event struct {
	ArrivedAt      time.Time `json:"arrived_at"`
	IdempotencyKey string    `json:"idempotency_key,omitempty"`
	Input          []Message `json:"input"`
	Audit          Audit     `json:"request_payload"`
}

// Gather makes the call an event, which joins its webhook's open call with the same key, or else opens one.
func (n *NewCall) Gather(key string) {
	n.Mode, n.burst = Async, Fingerprint(n.Webhook.ID, strings.TrimSpace(key))
}

// gather stores the call as an event. Only the newest call of its burst can be open, so events stay in order.
// One that gathers for longer than the webhook does now is closed, since the event could expire before its window ends.
func (p preparedCall) gather(tx *tx, maxBytes int64) (Receipt, error) {
	const isOpen = `c.status = 'queued' AND c.started_at = 0 AND c.expires_at NOT BETWEEN 1 AND ? AND c.events < ?
		AND c.event_bytes + ? <= ? AND (SELECT count(*) FROM call_files WHERE call_seq = c.seq) + ? <= ?
		AND c.gathers_until - c.created_at <= ?`
	const isNewest = `c.seq = (SELECT max(seq) FROM calls WHERE burst = ? AND burst <> '')`
	window := p.Webhook.Gather.Length().Truncate(time.Millisecond)
	call, err := scanCall(tx.row(selectCall+` WHERE `+isNewest+` AND `+isOpen,
		p.burst, tx.now.UnixMilli(), maxEvents, p.size, maxBytes, len(p.files), MaxFiles, window.Milliseconds()))
	joined := !errors.Is(err, sql.ErrNoRows)
	if !joined {
		p.call.GathersUntil = tx.now.Add(window)
		call, err = p.insert(tx)
	}
	if err != nil {
		return Receipt{}, err
	}
	call.Events++
	err = tx.exec(`INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)`, call.Seq, call.Events, tx.now.UnixMilli(), p.IdempotencyKey,
		p.BodyHash, sql.NullString{String: p.input, Valid: joined}, sql.NullString{String: p.meta, Valid: joined})
	if err == nil {
		err = changeUnfinished(tx, call, `events = ?, event_bytes = event_bytes + ?, expires_at = ?`,
			call.Events, p.size, toMillis(p.call.ExpiresAt))
	}
	return Receipt{Call: call, Joined: joined}, err
}

// EachEvent visits a call's events in the order of arrival. They are read one by one, since together they may be large.
func (s *Store) EachEvent(call Call, visit func(Event)) error {
	for number := range call.Events {
		var e Event
		err := s.row(`SELECT e.arrived_at, e.idempotency_key, e.body_hash,
			coalesce(e.input, r.input), coalesce(e.audit_meta, r.audit_meta)
			FROM events e CROSS JOIN requests r USING (call_seq) WHERE e.call_seq = ? AND e.number = ?`, call.Seq, number+1).
			Scan(millis{&e.ArrivedAt}, &e.IdempotencyKey, &e.Audit.BodyHash, asJSON{&e.Input}, asJSON{&e.Audit.Meta})
		if err != nil {
			return err
		}
		visit(e)
	}
	return nil
}
