package web

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"

	"picoclaw-lite/store"
)

// TenantHeader lets the home's own token act for another tenant.
const TenantHeader = "X-Tenant"

// Admin is somebody who manages one tenant.
type Admin struct {
	TenantID string
	// Operator holds the home's own token, and so may name folders and read the metrics.
	Operator bool
}

type adminKey struct{}

// WithAdmin marks a request as an admin's, for one who has proved it without a token.
func WithAdmin(r *http.Request, admin Admin) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), adminKey{}, admin))
}

// IdentifyAdmin returns the admin that WithAdmin has named, or else the one whose token a request carries.
func (g *Gate) IdentifyAdmin(r *http.Request) (Admin, error) {
	if admin, ok := r.Context().Value(adminKey{}).(Admin); ok {
		return admin, nil
	}
	token := Bearer(r)
	if token != "" && SameToken(token, g.AdminToken) {
		if name := r.Header.Get(TenantHeader); name != "" {
			tenant, err := g.Store.FindTenant(name)
			return Admin{TenantID: tenant.ID, Operator: true}, err
		}
		return Admin{TenantID: store.DefaultTenant, Operator: true}, nil
	}
	tenant, err := g.Store.TenantByToken(token)
	if store.CodeOf(err) == store.NotFound {
		err = store.Errorf(store.Unauthenticated, "the admin token is missing or wrong: "+
			"send `Authorization: Bearer TOKEN` with the one that `picoclaw-lite token` prints")
	}
	return Admin{TenantID: tenant.ID}, err
}

// Bearer returns a request's bearer token, or nothing.
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// SameToken compares in constant time, and hides the length too.
func SameToken(a, b string) bool {
	hashA, hashB := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(hashA[:], hashB[:]) == 1
}

// LogForeignAgent logs an attempt to use another tenant's agent, and passes every error on.
func (g *Gate) LogForeignAgent(err error, tenantID string) error {
	if errors.Is(err, store.ErrForeignAgent) {
		g.Log.Warn("security.webhook.tenant_mismatch", "tenant", tenantID)
	}
	return err
}
