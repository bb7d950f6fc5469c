//go:build linux

package faults_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"picoclaw-lite/app/e2e/rig"
)

func (s *site) setKey(key string) { s.Env = append(s.Env, "GOCLAW_ENCRYPTION_KEY="+key) }

// checkSecret makes a signed call, which only a gateway that can unseal the webhook's secret accepts.
func (s *site) checkSecret() {
	s.t.Helper()
	gateway := s.Gateway()
	defer gateway.Kill()
	now := time.Now()
	body := fmt.Sprintf(`{"input":"job-%d."}`, now.UnixNano())
	mac := hmac.New(sha256.New, s.hook.Secret.SigningKey())
	fmt.Fprintf(mac, "%d.%s", now.Unix(), body)
	s.accepted(rig.Do(s.t, http.MethodPost, s.URL+"/v1/webhooks/llm", body,
		"X-Webhook-Id: "+s.hook.ID, fmt.Sprintf("X-GoClaw-Signature: t=%d,v1=%x", now.Unix(), mac.Sum(nil))))
}

// keyFiles lists the home's files that hold a key.
func (s *site) keyFiles() (names []string) {
	for _, name := range []string{"secret.key", "secret.key.new", "secret.key.for-env"} {
		if exists(s.path(name)) {
			names = append(names, name)
		}
	}
	return names
}

func TestRotatingTheKeyFileRetiresTheOldKeyAndKeepsEverySecret(t *testing.T) {
	t.Parallel()
	is, s := is.New(t), newSite(t)
	s.Must("tenants", "create", "lab")
	s.Webhook("other", "--tenant", "lab")
	old, sealed := read(t, s.path("secret.key")), s.query(`SELECT sealed_secret FROM webhooks`)
	gateway := s.Gateway()
	s.fails([]string{"key", "rotate"}, "a gateway is running")
	is.Equal(read(t, s.path("secret.key")), old)
	gateway.Stop()

	result := s.Run("key", "rotate")
	says(t, result.Stderr, "resealed: 2", s.path("secret.key"))
	is.Equal(result.Stdout, "")
	is.Equal(s.keyFiles(), []string{"secret.key"})
	is.Equal(mode(t, s.path("secret.key")), os.FileMode(0o600))
	for _, text := range s.files("lite.db*") {
		is.True(!strings.Contains(text, sealed[0][0])) // nothing is left for the old key to open
	}
	s.checkSecret()

	s.Write("secret.key", old)
	s.fails([]string{"gateway"}, "not the one")
	s.fails([]string{"key", "rotate"}, "not the one")
	s.Write("secret.key", "")
	s.fails([]string{"key", "rotate"}, "holds no encryption key", "put back")
	is.NoErr(os.Remove(s.path("secret.key")))
	s.fails([]string{"key", "rotate"}, "missing")
	is.Equal(len(s.keyFiles()), 0)
	is.Equal(s.Run("key", "rotate", "--to", "cloud").Code, 2)
}

func TestTheKeyMovesToTheEnvironmentRotatesThereAndMovesBack(t *testing.T) {
	t.Parallel()
	is, s := is.New(t), newSite(t)
	first := s.Must("key", "rotate", "--to", "env")
	s.fails([]string{"gateway"}, "secret.key.for-env", "GOCLAW_ENCRYPTION_KEY")
	s.setKey(first)
	s.checkSecret()
	is.Equal(len(s.keyFiles()), 0)
	says(t, s.Run("backup", s.path("../backup.tar.gz")).Stderr, "key is not in the backup")

	second := s.Must("key", "rotate")
	is.True(second != first)
	s.fails([]string{"key", "rotate"}, "secret.key.for-env") // the only copy of the second key is not replaced
	s.setKey(second)
	s.checkSecret()

	is.Equal(s.Must("key", "rotate", "--to", "file"), "")
	s.fails([]string{"gateway"}, "unset the variable")
	s.setKey("")
	s.checkSecret()
	is.Equal(s.keyFiles(), []string{"secret.key"})
}

func TestTheNextStartFinishesOrForgetsAnInterruptedRotation(t *testing.T) {
	t.Parallel()
	is, s := is.New(t), newSite(t)
	stale := read(t, s.path("secret.key"))
	s.Must("key", "rotate")
	right := read(t, s.path("secret.key"))
	for _, files := range []map[string]string{
		{"secret.key": stale, "secret.key.new": right},
		{"secret.key": right, "secret.key.new": stale},
		{"secret.key": right, "secret.key.for-env": stale},
	} {
		for name, key := range files {
			s.Write(name, key)
		}
		s.checkSecret()
		is.Equal(s.keyFiles(), []string{"secret.key"})
		is.Equal(read(t, s.path("secret.key")), right)
	}
}

func TestARotationThatIsKilledAtAnyWriteLosesNoSecret(t *testing.T) {
	t.Parallel()
	needStrace(t)
	for _, to := range []string{"file", "env"} {
		t.Run("to "+to, func(t *testing.T) {
			t.Parallel()
			s, kills := newSite(t), 0
			s.Webhook("probe")
			for _, call := range []string{"write", "pwrite64", "fsync", "/rename", "/unlink"} {
				for n, killed := 1, true; killed; n++ {
					inject := fmt.Sprintf("inject=%s:signal=KILL:when=%d", call, n)
					result := s.Finish(s.traced([]string{"-o", os.DevNull, "-e", inject}, "key", "rotate", "--to", to))
					if killed = result.Code != 0; killed {
						is.New(t).Equal(result.Code, -1) // a signal, and no error
						kills++
					}
					// An operator who is told that a key waits for the environment puts it there.
					if strings.Contains(s.Run("webhooks", "rotate", "probe").Stderr, "secret.key.for-env") {
						s.setKey(read(t, s.path("secret.key.for-env")))
					}
				}
			}
			is.New(t).True(kills >= 8)
			s.checkSecret() // each rotation has had to open what the last one left
		})
	}
}
