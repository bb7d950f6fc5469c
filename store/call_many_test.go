package store

import (
	"testing"
	"time"
)

func TestRerunningAllFailedCallsRepeatsEachRequestOnce(t *testing.T) {
	f := newFixture(t)
	failed := func() []string {
		ids, err := f.CallIDs(CallFilter{TenantID: DefaultTenant, Status: Failed}, time.Time{}, true)
		f.NoErr(err)
		return ids
	}
	end := func(id string, result Result) {
		call, err := f.Call(DefaultTenant, id)
		f.NoErr(err)
		_, err = f.Finish(&call, result, nil)
		f.NoErr(err)
	}
	rerun := func(id string, keepCallback bool) string {
		ids, err := f.RerunCalls(DefaultTenant, []string{id}, "", keepCallback)
		f.NoErr(err)
		return ids[0]
	}
	failure := Result{Failure: Errorf(NotFound, "no model")}
	first := f.accept(f.webhook("w"), withCallback).ID
	end(first, failure)

	end(rerun(first, false), Result{})
	end(rerun(first, true), cancellation("by mistake"))
	f.Equal(failed(), []string{first}) // neither has brought anyone the answer

	second := rerun(first, true)
	f.Equal(len(failed()), 0)
	end(second, failure)
	f.Equal(failed(), []string{second})
	end(rerun(second, true), Result{})
	f.Equal(len(failed()), 0)
}
