//go:build !linux

package helper

import "errors"

func (*Ruleset) enter() error { return errors.ErrUnsupported }
