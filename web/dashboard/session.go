package dashboard

import (
	"crypto/rand"
	"net/http"
	"time"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

const (
	linkLife    = 5 * time.Minute
	sessionLife = 12 * time.Hour
	// keyHeader carries the second half of a session. Browsers send a cookie of 127.0.0.1 to every port,
	// so any local server may learn the first. The page keeps the key in storage, which is per port.
	keyHeader = "X-Dashboard-Key"
)

// Link signs one browser in.
type Link struct {
	// Path holds the code in its fragment, which reaches no log, and which a link preview does not spend.
	Path      string `json:"path"`
	ExpiresIn int    `json:"expires_in_seconds"`
}

type signInReply struct {
	Key string `json:"key"`
}

func (d *dashboard) issueLink(w http.ResponseWriter, r *http.Request) error {
	admin, err := d.IdentifyAdmin(r)
	if err != nil {
		return err
	}
	code := rand.Text()
	d.links.issue(code, admin.TenantID)
	return web.WriteJSON(w, http.StatusCreated, Link{Path: "/ui/#code=" + code, ExpiresIn: int(linkLife.Seconds())})
}

func (d *dashboard) signIn(w http.ResponseWriter, r *http.Request) error {
	var request struct{ Code string }
	if err := web.ReadJSON(w, r, &request); err != nil {
		return err
	}
	tenantID := d.links.spend(request.Code)
	if tenantID == "" {
		d.Log.Warn("security.dashboard.link_refused", "peer", r.RemoteAddr)
		return store.Errorf(store.Unauthenticated, "this link was used before or has expired: "+
			"run `picoclaw-lite ui` for a new one")
	}
	cookie, key := rand.Text(), rand.Text()
	d.sessions.issue(sessionSecret(cookie, key), tenantID)
	setCookie(w, r, cookie, int(sessionLife.Seconds()))
	return web.WriteJSON(w, http.StatusCreated, signInReply{Key: key})
}

func (d *dashboard) signOut(w http.ResponseWriter, r *http.Request, _ string) error {
	d.sessions.spend(sessionOf(r))
	setCookie(w, r, "", -1)
	return web.WriteJSON(w, http.StatusOK, web.Status{Status: "signed out"})
}

func (d *dashboard) signedIn(next tenantHandler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		tenantID := d.sessions.holder(sessionOf(r))
		if tenantID == "" {
			return store.Errorf(store.Unauthenticated, "the session has ended, or the gateway was restarted: "+
				"run `picoclaw-lite ui` for a new link")
		}
		return next(w, r, tenantID)
	}
}

func sessionSecret(cookie, key string) string { return cookie + " " + key }

func sessionOf(r *http.Request) string {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return ""
	}
	return sessionSecret(cookie.Value, r.Header.Get(keyHeader))
}

// cookieName differs by port, so that two gateways do not sign each other out.
func cookieName(r *http.Request) string { return "picoclaw_" + store.Fingerprint(r.Host)[:8] }

func setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/ui/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
	})
}
