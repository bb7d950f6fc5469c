package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// clockSetBack is how far behind the clock must be to count as wrong rather than corrected.
// After a small correction, planning anew would fire the same time of day twice.
const clockSetBack = 3 * time.Hour

// Job is a message that is put to an agent at set times, as an ordinary call.
type Job struct {
	ID        string `json:"id"`
	TenantID  string `json:"tenant_id"`
	WebhookID string `json:"webhook_id,omitempty"`
	Name      string `json:"name"`
	Message   string `json:"message"`
	// Files are read each time that the job fires.
	Files []string `json:"files,omitempty"`
	Timing
	Enabled    bool      `json:"enabled"`
	NextRunAt  time.Time `json:"next_run_at,omitzero"`
	LastCallID string    `json:"last_call_id,omitempty"`
	// LastError says why the last time made no call.
	LastError string    `json:"last_error,omitempty"`
	CreatedAt time.Time `json:"created_at"`

	// A job that an agent made belongs to one Owner of one Source, and carries on the call that made it.
	Source, Owner string      `json:"-"`
	Options       CallOptions `json:"-"`
	Callback      Callback    `json:"-"`

	plannedAt time.Time
}

const selectJob = `SELECT id, tenant_id, webhook_id, source, owner, name, message, files, timing, options, callback_url,
	callback_format, enabled, planned_at, iif(enabled, next_run_at, 0), last_call_id, last_error, created_at FROM jobs`

func (j Job) identity() (id, name string) { return j.ID, j.Name }

func scanJob(row scanner) (j Job, err error) {
	err = row.Scan(&j.ID, &j.TenantID, &j.WebhookID, &j.Source, &j.Owner, &j.Name, &j.Message, asJSON{&j.Files},
		asJSON{&j.Timing}, asJSON{&j.Options}, &j.Callback.URL, &j.Callback.Format, &j.Enabled,
		millis{&j.plannedAt}, millis{&j.NextRunAt}, &j.LastCallID, &j.LastError, millis{&j.CreatedAt})
	return j, err
}

// AddJob stores a job. If maxOfSource is positive, it bounds how many its source may have.
func (s *Store) AddJob(job Job, maxOfSource int) (_ Job, err error) {
	if job.Name, err = cleanName(job.Name); err != nil {
		return job, err
	}
	if strings.TrimSpace(job.Message) == "" || len(job.Message) > MaxInput {
		return job, Errorf(Invalid, "message must have 1 to %d bytes: say what the agent is to do", MaxInput)
	}
	for _, path := range job.Files {
		if info, err := os.Stat(path); err == nil && info.IsDir() { // one that is missing may come later
			return job, Errorf(Invalid, "files: %s is a folder: name each of its files", path)
		}
	}
	job.Cron, job.Timezone = strings.Join(strings.Fields(job.Cron), " "), strings.TrimSpace(job.Timezone)
	err = s.writer.commit(func(tx *tx) error {
		count, err := scanValue[int](tx.row(`SELECT count(*) FROM jobs WHERE source = ?`, job.Source))
		if err != nil {
			return err
		}
		if maxOfSource > 0 && count >= maxOfSource {
			return Errorf(Conflict, "this webhook or stack has %d jobs, the most that tools.cron.max_jobs allows: "+
				"remove one first", count)
		}
		if err := useWebhook(tx, job.WebhookID); err != nil {
			return err
		}
		return job.insert(tx)
	})
	return job, err
}

func (j *Job) insert(tx *tx) (err error) {
	j.ID, j.Enabled, j.CreatedAt = newID(), true, tx.now
	if j.NextRunAt, err = j.first(tx.now); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?11, ?12, '', '', ?11, ?13, ?14)`,
		j.ID, j.TenantID, j.WebhookID, j.Source, j.Owner, j.Name, j.Message, asJSON{j.Timing}, asJSON{j.Options},
		j.Callback.URL, tx.now.UnixMilli(), j.NextRunAt.UnixMilli(), j.Callback.Format, asJSON{j.Files})
}

// Jobs lists a tenant's jobs, or with "" all, oldest first.
func (db *reader) Jobs(tenantID string) ([]Job, error) {
	return all(db, scanJob, selectJob+` WHERE ? IN ('', tenant_id) ORDER BY seq`, tenantID)
}

// FindJob returns a tenant's job by id or name.
func (db *reader) FindJob(tenantID, ref string) (Job, error) {
	jobs, err := db.Jobs(tenantID)
	if err != nil {
		return Job{}, err
	}
	return pick("job", ref, jobs)
}

// RunJob queues a job's call now, even if the job is off. Its times stay as they are.
func (s *Store) RunJob(tenantID, ref string) (Call, error) {
	job, err := s.FindJob(tenantID, ref)
	if err != nil {
		return Call{}, err
	}
	call, err := s.JobCall(job)
	if err != nil {
		return Call{}, err
	}
	call.fires = nil
	receipt, err := s.Accept(call, nil)
	return receipt.Call, err
}

// RemoveJob deletes a job.
func (s *Store) RemoveJob(tenantID, ref string) (Job, error) {
	job, err := s.FindJob(tenantID, ref)
	if err != nil {
		return job, err
	}
	return job, s.writer.commit(func(tx *tx) error { return tx.exec(`DELETE FROM jobs WHERE id = ?`, job.ID) })
}

// EnableJob switches a job on or off. What it missed while it was off is not made up for.
func (s *Store) EnableJob(tenantID, ref string, enabled bool) (Job, error) {
	return commitAndReturn(s.writer, func(tx *tx) (Job, error) {
		job, err := tx.FindJob(tenantID, ref)
		if err != nil || job.Enabled == enabled {
			return job, err
		}
		job.Enabled, job.NextRunAt, job.LastError = enabled, time.Time{}, ""
		if enabled {
			if webhook, _ := tx.WebhookByID(job.WebhookID); webhook.Revoked { // a job may have none
				return job, Errorf(Conflict, "the job's webhook is revoked: remove the job, and add it with another")
			}
			if job.NextRunAt, err = job.first(tx.now); err != nil {
				return job, err
			}
		}
		return job, tx.exec(`UPDATE jobs SET enabled = ?, planned_at = ?, next_run_at = ?, last_error = '' WHERE id = ?`,
			enabled, tx.now.UnixMilli(), job.NextRunAt.UnixMilli(), job.ID)
	})
}

// ClockWasSetBack reports whether the clock has been set back so far that the job would wait much longer than it should.
func (j Job) ClockWasSetBack(now time.Time) bool {
	behind := j.plannedAt.Sub(now)
	return behind > clockSetBack || j.EverySeconds > 0 && behind > time.Duration(j.EverySeconds)*time.Second
}

// JobCall returns the call that a job is due for. Storing it plans the job's next time, in the same transaction.
func (s *Store) JobCall(job Job) (NewCall, error) {
	if last, err := s.Call(job.TenantID, job.LastCallID); err == nil && !last.Status.Finished() {
		return NewCall{}, Errorf(Conflict, "skipped, since call %s of the time before is still %s", last.ID, last.Status)
	}
	webhook, err := s.WebhookOf(job.TenantID, job.WebhookID)
	call := webhook.NewCall(ViaCron, Async, UserInput(job.Message))
	call.Options, call.Callback, call.fires = job.Options, cmp.Or(job.Callback, webhook.Callback()), &job
	call.Meta = fmt.Appendf(nil, `{"job":%q}`, job.ID)
	for i := 0; i < len(job.Files) && err == nil; i++ {
		var file File
		file, err = s.saveJobFile(job.Files[i])
		call.Input[0].Files = append(call.Input[0].Files, file)
	}
	if err != nil {
		call.DiscardFiles()
	}
	return call, err
}

func (s *Store) saveJobFile(path string) (File, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return File{}, Errorf(Invalid, "skipped, since its file cannot be read: %v", err)
	case !info.Mode().IsRegular() || info.Size() == 0: // asked about nothing, a model invents something
		return File{}, Errorf(Invalid, "skipped, since %s is empty or not a file", path)
	}
	content, err := os.Open(path)
	if err != nil {
		return File{}, Errorf(Invalid, "skipped, since its file cannot be read: %v", err)
	}
	defer content.Close()
	return s.SaveFile(filepath.Base(path), "", content)
}

// SkipJob moves a job on without a call, and notes why.
func (s *Store) SkipJob(job Job, reason string) error {
	return s.writer.commit(func(tx *tx) error { return job.planNext(tx, job.LastCallID, reason) })
}

// ErrJobChanged says that a job was removed, switched or fired since it was read.
var ErrJobChanged = Errorf(Conflict, "the job has changed")

// planNext plans the next time. A job for one time is deleted once that time has come.
func (j *Job) planNext(tx *tx, callID, reason string) error {
	const unchanged = ` WHERE id = ?1 AND enabled AND next_run_at = ?2`
	query, args := `DELETE FROM jobs`+unchanged, []any{j.ID, j.NextRunAt.UnixMilli()}
	if j.AfterSeconds == 0 || j.ClockWasSetBack(tx.now) {
		next, err := j.next(j.NextRunAt, tx.now)
		if err != nil {
			reason = err.Error()
		}
		query = `UPDATE jobs SET enabled = ?3, planned_at = ?4, next_run_at = ?5, last_call_id = ?6, last_error = ?7` + unchanged
		args = append(args, err == nil, tx.now.UnixMilli(), next.UnixMilli(), callID, reason)
	}
	changed, err := tx.change(query, args...)
	if err == nil && changed == 0 {
		return ErrJobChanged
	}
	return err
}
