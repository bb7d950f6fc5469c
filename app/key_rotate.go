package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/store"
)

func (p *program) keyCommand() *cli.Command {
	return &cli.Command{
		Name: "key", Usage: "look after the key that seals webhook secrets",
		Subcommands: []*cli.Command{{
			Name: "rotate", Usage: "seal every secret with a new key",
			Description: `Stop the gateway first. Callers and receivers notice nothing, and an interruption loses nothing.
The new key goes where the old one is: into the home's secret.key or, for GOCLAW_ENCRYPTION_KEY, to standard output.

   picoclaw-lite key rotate
   picoclaw-lite key rotate --to env`,
			Flags: []cli.Flag{textFlag("to", "keep the new key in `PLACE`: file or env")},
			Action: func(c *cli.Context) error {
				if !slices.Contains([]string{"", "file", "env"}, word(c, "to")) {
					return misuse(c, "--to is file or env, not %q", c.String("to"))
				}
				return p.withRecords(writing, p.rotateKey)(c)
			},
		}},
	}
}

func (p *program) rotateKey(c *cli.Context, r records) error {
	gateway, err := lockHome(r.home)
	if err != nil {
		return err
	}
	defer gateway.Close()
	k := p.keyring(r.home)
	lock, err := k.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := k.unlock(r.db, true); err != nil {
		return err
	}
	if to := word(c, "to"); to == "env" || to == "" && k.environment != "" {
		return p.rotateToEnvironment(k, r.db)
	}
	return p.rotateToFile(k, r.db)
}

func (p *program) rotateToFile(k keyring, db *store.Store) error {
	if _, err := p.reseal(db, k.nextFile); err != nil {
		return err
	}
	if err := os.Rename(k.nextFile, k.file); err != nil {
		return err
	}
	p.note("The new key is in %s.%s", k.file, when(k.environment != "", " Unset "+keyVariable+" wherever it is set."))
	return nil
}

func (p *program) rotateToEnvironment(k keyring, db *store.Store) error {
	key, err := p.reseal(db, k.handover)
	if err != nil {
		return err
	}
	p.note("Put the new key in %s, for the gateway and for commands. Until one of them has used it from there, %s keeps a copy.", keyVariable, k.handover)
	_, err = fmt.Fprintln(p.stdout, key.Text())
	return err
}

// reseal moves the secrets to a new key, once that is safe in the file at path.
func (p *program) reseal(db *store.Store, path string) (store.Key, error) {
	key := store.NewKey()
	if err := saveKey(path, key); err != nil {
		return key, err
	}
	count, err := db.Reseal(key)
	if err == nil {
		p.note("Secrets resealed: %d.", count)
	}
	return key, err
}

// rotating reports whether a rotation has left something to finish.
func (k keyring) rotating() bool {
	return slices.ContainsFunc([]string{k.nextFile, k.handover}, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
}

// finishRotation completes a rotation that got as far as resealing, and forgets one that did not.
// It deletes a key only when the one in use is known to be right.
func (k keyring) finishRotation(db *store.Store) error {
	switch {
	case !k.rotating():
		return nil
	case opens(db, k.nextFile):
		return os.Rename(k.nextFile, k.file)
	case !opens(db, k.handover):
		if k.use(db) != nil {
			return nil // the caller says what is wrong
		}
		return removeKeys(k.nextFile, k.handover)
	case k.environment != "" && k.use(db) == nil:
		return removeKeys(k.file, k.handover)
	}
	return fmt.Errorf("the encryption key was rotated, and the new one waits in %s: put it in %s, or rename that file to secret.key", k.handover, keyVariable)
}

func removeKeys(paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
