package dashboard

import (
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"picoclaw-lite/web"
)

// maxPasses is how many a tenant holds at once. One more ends its oldest.
const maxPasses = 32

// passes are secrets that stand for a tenant for a while. They live in memory, so a restart ends them all.
type passes struct {
	clock clockwork.Clock
	life  time.Duration

	mu       sync.Mutex
	byTenant map[string][]pass
}

type pass struct {
	secret string
	issued time.Time
}

func newPasses(clock clockwork.Clock, life time.Duration) *passes {
	return &passes{clock: clock, life: life, byTenant: map[string][]pass{}}
}

func (p *passes) issue(secret, tenantID string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := append(p.byTenant[tenantID], pass{secret, p.clock.Now()})
	p.byTenant[tenantID] = held[max(0, len(held)-maxPasses):]
}

// holder returns the tenant that a secret stands for, or nothing.
func (p *passes) holder(secret string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	tenantID, _ := p.find(secret)
	return tenantID
}

// spend is holder for the last time.
func (p *passes) spend(secret string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	tenantID, i := p.find(secret)
	if tenantID != "" {
		p.byTenant[tenantID] = slices.Delete(p.byTenant[tenantID], i, i+1)
	}
	return tenantID
}

func (p *passes) find(secret string) (tenantID string, index int) {
	for tenantID, held := range p.byTenant {
		for i, pass := range held {
			if web.SameToken(secret, pass.secret) && p.clock.Since(pass.issued) < p.life {
				return tenantID, i
			}
		}
	}
	return "", 0
}
