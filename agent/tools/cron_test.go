package tools_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"picoclaw-lite/agent/tools"
)

type schedules struct{ jobs []tools.Job }

func (s *schedules) List(context.Context) ([]tools.Job, error) { return s.jobs, nil }

func (s *schedules) Add(_ context.Context, job tools.Job) (tools.Job, error) {
	job.ID, job.Next = fmt.Sprint("j", len(s.jobs)), time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC).Add(job.After)
	s.jobs = append(s.jobs, job)
	return job, nil
}

func (s *schedules) Remove(_ context.Context, id string) error {
	s.jobs = slices.DeleteFunc(s.jobs, func(job tools.Job) bool { return job.ID == id })
	return nil
}

func (s *schedules) SetEnabled(_ context.Context, id string, enabled bool) error {
	s.jobs[slices.IndexFunc(s.jobs, func(job tools.Job) bool { return job.ID == id })].Enabled = enabled
	return nil
}

func cronCall(t *testing.T) (*call, *schedules) {
	c, stored := newCall(t), &schedules{}
	c.settings.Cron.Enabled, c.scope.Schedules = true, stored
	return c, stored
}

func TestCronManagesJobs(t *testing.T) {
	c, _ := cronCall(t)
	c.Equal(c.use("cron", args{"action": "add", "message": "Tea", "at_seconds": 600, "every_seconds": 0}), `Added j0 (once, next 2027-01-02 09:10 UTC): "Tea"`)
	c.use("cron", args{"action": "add", "message": "Water", "every_seconds": 3600})
	c.use("cron", args{"action": "add", "message": "News", "cron_expr": "0 9 * * *"})
	c.Equal(c.use("cron", args{"action": "remove", "job_id": "j0"}), "Job j0 is removed.")
	c.use("cron", args{"action": "disable", "job_id": "j1"})
	c.use("cron", args{"action": "disable", "job_id": "j2"})
	c.use("cron", args{"action": "enable", "job_id": "j2"})
	c.Equal(c.use("cron", args{"action": "list"}), "j1 (every 1h0m0s, disabled): \"Water\"\nj2 (cron 0 9 * * *, next 2027-01-02 09:00 UTC): \"News\"")
}

func TestCronRefusesABadJob(t *testing.T) {
	c, stored := cronCall(t)
	for want, arguments := range map[string]args{
		"exactly one":      {"message": "x"},
		"give exactly one": {"message": "x", "at_seconds": 5, "every_seconds": 60},
		"counts from now":  {"message": "x", "at_seconds": 1_800_000_000},
		"from 60":          {"message": "x", "every_seconds": 1},
		"ten years":        {"message": "x", "every_seconds": int64(1) << 50},
		"five fields":      {"message": "x", "cron_expr": "@every 1s"},
		"message is empty": {"at_seconds": 5},
		"longer than":      {"message": strings.Repeat("x", 5000), "at_seconds": 5},
	} {
		arguments["action"] = "add"
		c.refuses("cron", arguments, want)
	}
	c.refuses("cron", args{"action": "remove", "job_id": "somebody-elses"}, "no job")
	c.Equal(len(stored.jobs), 0)
}
