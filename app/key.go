package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/gofrs/flock"

	"picoclaw-lite/agent/workspace/userfile"
	"picoclaw-lite/app/config"
	"picoclaw-lite/store"
)

const (
	keyVariable = "GOCLAW_ENCRYPTION_KEY"
	maxKeyFile  = 1 << 10
)

// unlock gives the database its key: the environment's, else the home's, which is made on first use.
// A lost key is never replaced while anything is sealed. While nothing is, only a starting gateway
// may replace it, since it alone knows that no other gateway holds the old one.
func (p *program) unlock(home config.Home, db *store.Store, isGateway bool) error {
	key, err := p.readKey(home)
	if errors.Is(err, fs.ErrNotExist) {
		return p.makeKey(home, db, isGateway)
	}
	if err != nil {
		return err
	}
	return db.Unlock(key, false)
}

// readKey fails with fs.ErrNotExist when there is no key.
func (p *program) readKey(home config.Home) (key store.Key, err error) {
	source, text := keyVariable, p.getenv(keyVariable)
	if strings.TrimSpace(text) == "" {
		source = home.Key()
		if text, err = userfile.Read(source, maxKeyFile); err != nil {
			return key, err
		}
	}
	if key, err = store.ParseKey(text); err != nil {
		return key, fmt.Errorf("%s: %w", source, err)
	}
	return key, nil
}

func (p *program) makeKey(home config.Home, db *store.Store, isGateway bool) error {
	// Two first commands may race, and only one key may win.
	lock := flock.New(home.Key() + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if key, err := p.readKey(home); err == nil {
		return db.Unlock(key, false)
	}
	if sealed, err := db.HasSecrets(); err != nil || sealed {
		return errors.Join(err, store.ErrNoKey)
	}
	key := store.NewKey()
	if err := userfile.Replace(home.Key(), []byte(key.Text()+"\n"), 0o600); err != nil {
		return err
	}
	err := db.Unlock(key, isGateway)
	if errors.Is(err, store.ErrWrongKey) {
		return errors.Join(os.Remove(home.Key()), store.ErrNoKey)
	}
	return err
}
