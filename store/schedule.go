package store

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// clockSetBack is how far behind the clock must be to count as wrong rather than corrected.
// After a small correction, planning anew would fire the same time of day twice.
const clockSetBack = 3 * time.Hour

// Schedule is a message that is put to an agent at set times, as an ordinary call.
type Schedule struct {
	ID        string `json:"id"`
	TenantID  string `json:"tenant_id"`
	WebhookID string `json:"webhook_id,omitempty"`
	Name      string `json:"name"`
	Message   string `json:"message"`
	Timing
	Enabled    bool      `json:"enabled"`
	NextRunAt  time.Time `json:"next_run_at,omitzero"`
	LastCallID string    `json:"last_call_id,omitempty"`
	// LastError says why the last time made no call.
	LastError string    `json:"last_error,omitempty"`
	CreatedAt time.Time `json:"created_at"`

	// A schedule that an agent made belongs to one Owner of one Source, and carries on the call that made it.
	Source, Owner string `json:"-"`
	Job           Job    `json:"-"`
	CallbackURL   string `json:"-"`

	plannedAt time.Time
}

const selectSchedule = `SELECT id, tenant_id, webhook_id, source, owner, name, message, timing, job, callback_url, enabled,
	planned_at, iif(enabled, next_run_at, 0), last_call_id, last_error, created_at FROM schedules`

func (s Schedule) identity() (id, name string) { return s.ID, s.Name }

func scanSchedule(row scanner) (s Schedule, err error) {
	err = row.Scan(&s.ID, &s.TenantID, &s.WebhookID, &s.Source, &s.Owner, &s.Name, &s.Message, asJSON{&s.Timing}, asJSON{&s.Job},
		&s.CallbackURL, &s.Enabled, millis{&s.plannedAt}, millis{&s.NextRunAt}, &s.LastCallID, &s.LastError, millis{&s.CreatedAt})
	return s, err
}

// AddSchedule stores a schedule. If maxOfSource is positive, it bounds how many its source may have.
func (s *Store) AddSchedule(schedule Schedule, maxOfSource int) (_ Schedule, err error) {
	if schedule.Name, err = cleanName(schedule.Name); err != nil {
		return schedule, err
	}
	if strings.TrimSpace(schedule.Message) == "" || len(schedule.Message) > MaxInput {
		return schedule, Errorf(Invalid, "message must have 1 to %d bytes: say what the agent is to do", MaxInput)
	}
	schedule.Cron, schedule.Timezone = strings.Join(strings.Fields(schedule.Cron), " "), strings.TrimSpace(schedule.Timezone)
	err = s.writer.commit(func(tx *tx) error {
		count, err := scanValue[int](tx.row(`SELECT count(*) FROM schedules WHERE source = ?`, schedule.Source))
		if err == nil && maxOfSource > 0 && count >= maxOfSource {
			return Errorf(Conflict, "this webhook or stack has %d jobs, the most that tools.cron.max_jobs allows: remove one first", count)
		}
		if err == nil && schedule.WebhookID != "" {
			err = useWebhook(tx, schedule.WebhookID)
		}
		if err != nil {
			return err
		}
		return schedule.insert(tx)
	})
	return schedule, err
}

func (s *Schedule) insert(tx *tx) (err error) {
	s.ID, s.Enabled, s.CreatedAt = newID(), true, tx.now
	if s.NextRunAt, err = s.first(tx.now); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO schedules VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?11, ?12, '', '', ?11)`,
		s.ID, s.TenantID, s.WebhookID, s.Source, s.Owner, s.Name, s.Message, asJSON{s.Timing}, asJSON{s.Job}, s.CallbackURL,
		tx.now.UnixMilli(), s.NextRunAt.UnixMilli())
}

// Schedules lists a tenant's schedules, or with "" all, oldest first.
func (s *Store) Schedules(tenantID string) ([]Schedule, error) {
	return listSchedules(s.reader, tenantID)
}

func listSchedules(db *statements, tenantID string) ([]Schedule, error) {
	schedules, err := all(db, scanSchedule, selectSchedule+` WHERE ? IN ('', tenant_id) ORDER BY seq`, tenantID)
	return schedules, explain(err)
}

// changeSchedule applies a change to the schedule with this id or name, and returns it as the change left it.
func (s *Store) changeSchedule(tenantID, ref string, change func(*tx, *Schedule) error) (schedule Schedule, err error) {
	err = s.writer.commit(func(tx *tx) error {
		schedules, err := listSchedules(tx.statements, tenantID)
		if err != nil {
			return err
		}
		if schedule, err = pick("job", ref, schedules); err != nil {
			return err
		}
		return change(tx, &schedule)
	})
	return schedule, err
}

// RemoveSchedule deletes a schedule.
func (s *Store) RemoveSchedule(tenantID, ref string) (Schedule, error) {
	return s.changeSchedule(tenantID, ref, func(tx *tx, schedule *Schedule) error {
		return tx.exec(`DELETE FROM schedules WHERE id = ?`, schedule.ID)
	})
}

// EnableSchedule switches a schedule on or off. What it missed while it was off is not made up for.
func (s *Store) EnableSchedule(tenantID, ref string, enabled bool) (Schedule, error) {
	return s.changeSchedule(tenantID, ref, func(tx *tx, schedule *Schedule) (err error) {
		if schedule.Enabled == enabled {
			return nil
		}
		schedule.Enabled, schedule.NextRunAt, schedule.LastError = enabled, time.Time{}, ""
		if enabled {
			if schedule.NextRunAt, err = schedule.first(tx.now); err != nil {
				return err
			}
		}
		return tx.exec(`UPDATE schedules SET enabled = ?, planned_at = ?, next_run_at = ?, last_error = '' WHERE id = ?`,
			enabled, tx.now.UnixMilli(), schedule.NextRunAt.UnixMilli(), schedule.ID)
	})
}

// Stranded reports whether the clock has been set back so far that the schedule would wait much longer than it should.
func (s Schedule) Stranded(now time.Time) bool {
	behind := s.plannedAt.Sub(now)
	return behind > clockSetBack || s.EverySeconds > 0 && behind > time.Duration(s.EverySeconds)*time.Second
}

// ScheduledCall returns the call that a schedule is due for. Storing it moves the schedule on, in the same transaction.
func (s *Store) ScheduledCall(schedule Schedule) (NewCall, error) {
	if last, err := s.Call(schedule.TenantID, schedule.LastCallID); err == nil && !last.Status.Finished() {
		return NewCall{}, Errorf(Conflict, "skipped, since call %s of the time before is still %s", last.ID, last.Status)
	}
	call := NewCall{
		TenantID: schedule.TenantID, WebhookID: schedule.WebhookID, Entrance: ViaCron, Mode: Async, Input: UserInput(schedule.Message),
		Job: schedule.Job, CallbackURL: schedule.CallbackURL, Meta: fmt.Appendf(nil, `{"job":%q}`, schedule.ID), fires: &schedule,
	}
	if schedule.WebhookID != "" {
		webhook, err := s.WebhookByID(schedule.WebhookID)
		call.AgentID, call.Job.OutputSchema, call.CallbackURL = webhook.AgentID, webhook.OutputSchema, cmp.Or(call.CallbackURL, webhook.CallbackURL)
		return call, err
	}
	if schedule.Job.Stack != nil {
		return call, nil
	}
	agent, err := s.FirstAgent(schedule.TenantID)
	call.AgentID = agent.ID
	return call, err
}

// SkipSchedule moves a schedule on without a call, and notes why.
func (s *Store) SkipSchedule(schedule Schedule, reason string) error {
	return s.writer.commit(func(tx *tx) error { return schedule.moveOn(tx, schedule.LastCallID, reason) })
}

// ErrScheduleChanged says that a schedule was removed, switched or fired since it was read.
var ErrScheduleChanged = Errorf(Conflict, "the job has changed")

// moveOn plans the next time. A schedule for one time is deleted once that time has come.
func (s *Schedule) moveOn(tx *tx, callID, reason string) error {
	const unchanged = ` WHERE id = ?1 AND enabled AND next_run_at = ?2`
	query, args := `DELETE FROM schedules`+unchanged, []any{s.ID, s.NextRunAt.UnixMilli()}
	if s.AfterSeconds == 0 || s.Stranded(tx.now) {
		next, err := s.next(s.NextRunAt, tx.now)
		if err != nil {
			reason = err.Error()
		}
		query = `UPDATE schedules SET enabled = ?3, planned_at = ?4, next_run_at = ?5, last_call_id = ?6, last_error = ?7` + unchanged
		args = append(args, err == nil, tx.now.UnixMilli(), next.UnixMilli(), callID, reason)
	}
	changed, err := tx.change(query, args...)
	if err == nil && changed == 0 {
		return ErrScheduleChanged
	}
	return err
}
