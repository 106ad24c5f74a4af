package policy

import (
	"slices"
	"strings"
)

// Redacted stands where a secret was.
const Redacted = "[redacted]"

// Shorter values would be found in ordinary text, as "postgres" is.
const (
	minKey    = 8
	minSecret = 12
)

// Secrets are values that must not be stored or logged, longest first.
type Secrets []string

// FindSecrets collects the values of the named keys and of every other
// credential, and the passwords in URLs and connection strings.
func FindSecrets(env, keys []string) Secrets {
	var secrets Secrets
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if len(value) >= minKey && slices.Contains(keys, name) ||
			len(value) >= minSecret && namesCredential(name, value) && !isRealPath(value) {
			secrets = append(secrets, value)
		}
		secrets = append(secrets, SecretsOf(fieldPasswords(value)...)...)
		for part := range slices.Chunk(urlPasswords(value), 2) {
			// With its user name and "@", even a short password is no ordinary text.
			if secrets = append(secrets, part[0]+"@"); len(part[1]) >= minSecret {
				secrets = append(secrets, part[1])
			}
		}
	}
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}

// SecretsOf takes the values that are long enough to be secrets. A shorter one
// is a placeholder, as local model servers take, and may well be a word.
func SecretsOf(values ...string) Secrets {
	secrets := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return len(value) < minSecret })
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}

// Redact replaces every secret in the text.
func (s Secrets) Redact(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, Redacted)
	}
	return text
}

// RedactPiece redacts one piece of a streamed text. It holds back an end that
// may be the start of a secret, for the caller to put before the next piece.
func (s Secrets) RedactPiece(piece string) (safe, held string) {
	piece = s.Redact(piece)
	cut := len(piece)
	for _, secret := range s {
		for at := max(0, len(piece)-len(secret)+1); at < cut; at++ {
			if piece[at] == secret[0] && strings.HasPrefix(secret, piece[at:]) {
				cut = at
			}
		}
	}
	return piece[:cut], strings.Clone(piece[cut:])
}
