package store

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

// callsPerCommit keeps a large change quick, and lets a gateway write in between.
const callsPerCommit = 250

// CallIDs lists the calls that a filter selects, oldest first: the finished ones, or the others.
// Those of revoked webhooks are left out, since nothing can be done with them. So is an unanswered call that has
// a rerun with its callback, since a second one would cost the model's time and send the answer twice.
func (s *Store) CallIDs(filter CallFilter, since time.Time, finished bool) ([]string, error) {
	const hasRerun = `id || callback_format IN
		(SELECT rerun_of || callback_format FROM calls WHERE rerun_of <> '' AND status <> 'cancelled')`
	return all(s.reader, scanValue[string], `SELECT id FROM calls
		WHERE tenant_id = ? AND ? IN ('', webhook_id) AND ? IN ('', status) AND created_at >= ? AND (`+unfinished+`) <> ?
		AND webhook_id NOT IN (SELECT id FROM webhooks WHERE revoked) AND (status = 'done' OR NOT `+hasRerun+`) ORDER BY seq`,
		filter.TenantID, filter.WebhookID, string(filter.Status), since.UnixMilli(), finished)
}

// CancelCalls ends those of the calls that are still unfinished, and returns their ids.
func (s *Store) CancelCalls(tenantID string, ids []string, reason string) ([]string, error) {
	return s.changeCalls(ids, func(tx *tx, id string) (string, error) {
		call, err := tx.Call(tenantID, id)
		if err == nil {
			_, err = finishCall(tx, &call, cancellation(reason), nil)
		}
		return id, err
	})
}

// RerunCalls queues finished calls again in the given order, and returns the ids of the new ones.
// A model, if there is one, replaces theirs.
func (s *Store) RerunCalls(tenantID string, ids []string, model string, keepCallback bool) ([]string, error) {
	if err := s.checkModel(model); err != nil {
		return nil, err
	}
	return s.changeCalls(ids, func(tx *tx, id string) (string, error) {
		again, err := s.Rerun(tenantID, id)
		if err != nil {
			return "", err
		}
		again.Options.Model = cmp.Or(model, again.Options.Model)
		if !keepCallback {
			again.Callback = Callback{}
		}
		prepared, err := s.prepareCall(again)
		if err != nil {
			return "", err
		}
		receipt, err := s.accept(tx, prepared, nil)
		return receipt.Call.ID, err
	})
}

// changeCalls returns the ids that the change gave. With an error, those are the ones that were committed before it.
// A call that is gone, or whose file is, holds up no other: its error is returned at the end.
func (s *Store) changeCalls(ids []string, change func(tx *tx, id string) (string, error)) ([]string, error) {
	changed := []string{}
	var passedOver error
	for part := range slices.Chunk(ids, callsPerCommit) {
		committed := len(changed)
		err := s.writer.commit(func(tx *tx) error {
			for _, id := range part {
				switch id, err := change(tx, id); {
				case err == nil:
					changed = append(changed, id)
				case CodeOf(err) == NotFound:
					passedOver = cmp.Or(passedOver, err)
				case !errors.Is(err, ErrFinished):
					return err
				}
			}
			return nil
		})
		if err != nil {
			return changed[:committed], err
		}
	}
	return changed, passedOver
}
