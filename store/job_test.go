package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"
)

func TestACronLineFiresAtTheRightMoments(t *testing.T) {
	is := is.New(t)
	for _, c := range []struct{ line, zone, from, want string }{
		{"0 9 * * *", "Asia/Shanghai", "2030-01-01 00:00", "01-01 01:00, 01-02 01:00, 01-03 01:00"},
		// 02:30 does not exist on the 31st
		{"30 2 * * *", "Europe/Berlin", "2030-03-30 00:00", "03-30 01:30, 03-31 01:30, 04-01 00:30"},
		// and comes twice on the 27th
		{"30 2 * * *", "Europe/Berlin", "2030-10-26 00:00", "10-26 00:30, 10-27 00:30, 10-28 01:30"},
		{"30 * * * *", "Europe/Berlin", "2030-10-27 00:00", "10-27 00:30, 10-27 01:30, 10-27 02:30"},
		{"0 0 13 * FRI", "UTC", "2030-01-01 00:00", "01-04 00:00, 01-11 00:00, 01-13 00:00"},
		{"@daily", "UTC", "2030-01-01 00:00", "01-02 00:00, 01-03 00:00, 01-04 00:00"},
	} {
		now, err := time.Parse("2006-01-02 15:04", c.from)
		is.NoErr(err)
		var times []string
		for range 3 {
			now, err = Timing{Cron: c.line, Timezone: c.zone}.next(now, now)
			is.NoErr(err)
			times = append(times, now.UTC().Format("01-02 15:04"))
		}
		is.Equal(strings.Join(times, ", "), c.want)
	}
}

func TestABadTimingIsRefusedWithItsCure(t *testing.T) {
	f := newFixture(t)
	for timing, words := range map[Timing]string{
		{}: "1 or more", {EverySeconds: -5}: "1 or more", {Cron: "9am"}: "five fields", {Cron: "0 9 31 2 *"}: "cron",
		{Cron: "0 9 * * *", Timezone: "Mars/Base"}: "Asia/Shanghai", {EverySeconds: 5, Timezone: "UTC"}: "one or the other",
	} {
		_, err := f.AddJob(Job{TenantID: DefaultTenant, Name: "n", Message: "m", Timing: timing}, 0)
		f.True(CodeOf(err) == Invalid && strings.Contains(err.Error(), words))
	}
	f.Equal(f.count(`jobs`), 0)
}

func TestATimeFiresOnceEvenIfItIsTriedTwice(t *testing.T) {
	f := newFixture(t)
	job, err := f.AddJob(Job{TenantID: DefaultTenant, Name: "n", Message: "m", Timing: Timing{EverySeconds: 60}}, 0)
	f.NoErr(err)
	f.clock.Advance(time.Minute)
	call, err := f.JobCall(job)
	f.NoErr(err)

	_, err = f.Accept(call, func(Call) error { return errors.New("the queue is full") })
	f.Equal(fmt.Sprint(err), "the queue is full")
	_, err = f.Accept(call, nil)
	f.NoErr(err)
	_, err = f.Accept(call, nil)
	f.True(errors.Is(err, ErrJobChanged))
	f.Equal(f.count(`calls`), 1)
}

func TestTheJobOfARevokedWebhookCannotBeEnabled(t *testing.T) {
	f := newFixture(t)
	w := f.webhook("w")
	_, err := f.AddJob(Job{TenantID: DefaultTenant, WebhookID: w.ID, Name: "n", Message: "m", Timing: Timing{EverySeconds: 60}}, 0)
	f.NoErr(err)
	_, err = f.RevokeWebhook(DefaultTenant, w.ID)
	f.NoErr(err)
	_, err = f.EnableJob(DefaultTenant, "n", true)
	f.True(strings.Contains(fmt.Sprint(err), "revoked"))
	f.Equal(f.count(`jobs WHERE enabled`), 0)
}
