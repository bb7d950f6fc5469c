package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"picoclaw-lite/agent"
)

const (
	minEverySeconds = 60 // a slow model would never catch up with less
	maxSeconds      = 10 * 365 * 24 * 60 * 60
	maxJobBytes     = 4096
)

// Schedules holds the jobs that one caller may see and change.
type Schedules interface {
	List(ctx context.Context) ([]Job, error)
	// Add checks a cron expression and tools.cron.max_jobs, and returns the job with its ID and Next filled in.
	Add(ctx context.Context, job Job) (Job, error)
	Remove(ctx context.Context, id string) error
	SetEnabled(ctx context.Context, id string, enabled bool) error
}

// Job is a scheduled message. Add gets exactly one of After, Every and Cron.
type Job struct {
	ID      string
	Message string
	After   time.Duration // once, this long from now
	Every   time.Duration
	Cron    string
	Enabled bool
	Next    time.Time // zero if it will not run again
}

// String is the job's line for the model.
func (j Job) String() string {
	when := "once"
	if j.Every > 0 {
		when = "every " + j.Every.String()
	} else if j.Cron != "" {
		when = "cron " + j.Cron
	}
	if !j.Enabled {
		when += ", disabled"
	} else if !j.Next.IsZero() {
		when += ", next " + j.Next.Format("2006-01-02 15:04 MST")
	}
	return fmt.Sprintf("%s (%s): %.200q", j.ID, when, j.Message)
}

type cronArgs struct {
	Action       string `json:"action"`
	Message      string `json:"message"`
	AtSeconds    int64  `json:"at_seconds"`
	EverySeconds int64  `json:"every_seconds"`
	CronExpr     string `json:"cron_expr"`
	JobID        string `json:"job_id"`
}

func (t toolbox) cron() agent.Tool {
	actions := []string{"add", "list", "remove", "enable", "disable"}
	return agent.Tool{
		Name:        "cron",
		Description: "Schedule a message to yourself. add needs message and one of at_seconds, every_seconds, cron_expr.",
		Params: []agent.Param{
			{Name: "action", Type: agent.String, Required: true, Enum: actions},
			optional("message", agent.String),
			{Name: "at_seconds", Type: agent.Integer, Description: "Once, this long from now"},
			{Name: "every_seconds", Type: agent.Integer, Description: "60 or more"},
			{Name: "cron_expr", Type: agent.String, Description: "Such as 0 9 * * *"},
			optional("job_id", agent.String),
		},
		SideEffects: true,
		Adds: func(arguments json.RawMessage) bool {
			var args cronArgs
			return json.Unmarshal(arguments, &args) == nil && args.Action == "add"
		},
		Run: agent.Typed(t.runCron),
	}
}

func (t toolbox) runCron(ctx context.Context, args cronArgs, budget int) (string, error) {
	if args.Action == "add" {
		return t.addJob(ctx, args)
	}
	jobs, err := t.Schedules.List(ctx)
	switch {
	case err != nil:
		return "", err
	case args.Action == "list":
		return listResults(jobs, budget), nil
	case !slices.ContainsFunc(jobs, func(job Job) bool { return job.ID == args.JobID }):
		return "", fmt.Errorf("no job has the job_id %.64q; the action list shows them", args.JobID)
	case args.Action == "remove":
		err = t.Schedules.Remove(ctx, args.JobID)
	default:
		err = t.Schedules.SetEnabled(ctx, args.JobID, args.Action == "enable")
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Job %s is %sd.", args.JobID, args.Action), nil
}

func (t toolbox) addJob(ctx context.Context, args cronArgs) (string, error) {
	job, err := args.job()
	if err != nil {
		return "", err
	}
	if job, err = t.Schedules.Add(ctx, job); err != nil {
		return "", err
	}
	return "Added " + job.String(), nil
}

func (args cronArgs) job() (Job, error) {
	given := []bool{args.AtSeconds != 0, args.EverySeconds != 0, args.CronExpr != ""}
	given = slices.DeleteFunc(given, func(isSet bool) bool { return !isSet })
	switch {
	case len(given) != 1:
		return Job{}, errors.New("give exactly one of at_seconds, every_seconds and cron_expr")
	case args.AtSeconds < 0 || args.AtSeconds > maxSeconds:
		return Job{}, errors.New("at_seconds counts from now, up to ten years")
	case args.EverySeconds != 0 && (args.EverySeconds < minEverySeconds || args.EverySeconds > maxSeconds):
		return Job{}, fmt.Errorf("every_seconds must be from %d up to ten years", minEverySeconds)
	case args.CronExpr != "" && len(strings.Fields(args.CronExpr)) != 5: // "@every 1s" would undercut the minimum
		return Job{}, errors.New("cron_expr must have five fields: minute, hour, day, month, weekday")
	case len(args.Message) > maxJobBytes:
		return Job{}, fmt.Errorf("message is longer than %d bytes", maxJobBytes)
	}
	return Job{
		Message: args.Message,
		After:   time.Duration(args.AtSeconds) * time.Second,
		Every:   time.Duration(args.EverySeconds) * time.Second,
		Cron:    args.CronExpr,
		Enabled: true,
	}, notBlank("message", args.Message)
}
