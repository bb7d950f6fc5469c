package web

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"picoclaw-lite/store"
)

// rateLimits holds a token bucket for each webhook and tenant. A bucket holds one minute's allowance.
type rateLimits struct {
	mu      sync.Mutex
	buckets map[string]*rate.Limiter
}

// spend takes a token from both tiers, or from neither.
func (l *rateLimits) spend(webhook store.Webhook, tenantPerMin int, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.buckets == nil {
		l.buckets = map[string]*rate.Limiter{}
	}
	own, shared := l.bucket(webhook.ID, webhook.RateLimitPerMin), l.bucket(webhook.TenantID, tenantPerMin)
	if own != nil && own.TokensAt(now) < 1 {
		return store.Errorf(store.RateLimited, "the webhook allows %d calls a minute: wait, or raise its rate_limit_per_min",
			webhook.RateLimitPerMin)
	}
	if shared != nil && !shared.AllowN(now, 1) {
		return store.Errorf(store.RateLimited, "the tenant's webhooks allow %d calls a minute together: "+
			"wait, or raise webhooks.tenant_rate_limit_per_min", tenantPerMin)
	}
	if own != nil {
		own.AllowN(now, 1)
	}
	return nil
}

// bucket returns nil for a tier that is off, and starts afresh when its limit has changed.
func (l *rateLimits) bucket(id string, perMin int) *rate.Limiter {
	if perMin <= 0 {
		return nil
	}
	if l.buckets[id] == nil || l.buckets[id].Burst() != perMin {
		l.buckets[id] = rate.NewLimiter(rate.Limit(perMin)/60, perMin)
	}
	return l.buckets[id]
}
