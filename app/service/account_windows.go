package service

import (
	"errors"

	"picoclaw-lite/app/config"
)

// Windows has neither the package nor a root user.

func ownerOf(config.Home) (account, error) { return account{}, errors.ErrUnsupported }

func (account) become() error { return errors.ErrUnsupported }
