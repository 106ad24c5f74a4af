package policy

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var (
	// credentialWords count as whole words of a name. credentialEndings also count
	// as the end of a word, as in PGPASSWORD.
	credentialWords   = []string{"KEY", "KEYS", "PASS", "PWD", "PAT"}
	credentialEndings = []string{
		"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "SSHPASS",
	}
	// lastWords count only at the end of a name, as in NPM_AUTH but not AUTH_MODE.
	lastWords = []string{"AUTH", "AUTHORIZATION", "COOKIE", "JWT", "WEBHOOK"}
	// otherNames are those of password managers' open sessions, and of addresses that are secrets.
	otherNames = []string{"BW_SESSION", "OP_SESSION_*", "*WEBHOOK_URL"}
	// plainKeys are the words after which KEY is no secret, as in SORT_KEY and git's GIT_CONFIG_KEY_0.
	plainKeys = []string{"SORT", "PRIMARY", "FOREIGN", "PARTITION", "RANGE", "ROUTING", "CACHE", "PUBLIC", "PUBLISHABLE", "CONFIG", "IDEMPOTENCY", "PROJECT"}
	// descriptions end the name of a setting about a credential, as in TOKEN_URL.
	descriptions = []string{"URL", "URI", "ENDPOINT", "NAME", "TYPE", "HEADER", "DIR", "BACKEND", "PROVIDER", "HELPER"}
	switches     = []string{"true", "false", "yes", "no", "on", "off", "0", "1"}
)

// IsCredential reports whether a variable holds a credential or names a file of
// one. This one rule decides what is withheld from a child and what is redacted.
func IsCredential(name, value string) bool {
	return namesCredential(name, value) || len(urlPasswords(value))+len(fieldPasswords(value)) > 0
}

func namesCredential(name, value string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	switch {
	case value == "" || name == "PWD" || len(words) == 0 || slices.Contains(switches, strings.ToLower(value)):
		return false
	case MatchesAny(name, otherNames) || slices.Contains(lastWords, words[len(words)-1]):
		return true
	case slices.Contains(descriptions, words[len(words)-1]):
		return false
	}
	for i, word := range words {
		word = strings.TrimRightFunc(word, unicode.IsDigit)
		switch {
		case strings.TrimSuffix(word, "S") == "KEY" && i > 0 && slices.Contains(plainKeys, words[i-1]):
		case i < len(words)-1 && strings.TrimFunc(value, unicode.IsDigit) == "": // a limit, such as TOKEN_BUDGET
		case slices.Contains(credentialWords, word),
			slices.ContainsFunc(credentialEndings, func(ending string) bool { return strings.HasSuffix(word, ending) }):
			return true
		}
	}
	return false
}

var urlPassword = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://([^:/@\s]*:([^/\s]+))@`) })

// urlPasswords returns, for each URL in the text that has a password, its "user:password" and the password.
func urlPasswords(text string) (found []string) {
	if strings.Contains(text, "@") {
		for _, match := range urlPassword().FindAllStringSubmatch(text, -1) {
			found = append(found, match[1:]...)
		}
	}
	return found
}

var fieldPassword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|[;?&,\s])(?:password|pwd|accountkey|sharedaccesskey|authorization|(?:access_)?token|api[-_]?key)=([^;&,]+)`)
})

// fieldPasswords returns the passwords in a connection string, a URL's query or a list of headers.
func fieldPasswords(text string) (found []string) {
	if strings.Contains(text, "=") {
		for _, match := range fieldPassword().FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
	}
	return found
}

// isRealPath tells a path from a secret that happens to start with a slash, as base64 can.
func isRealPath(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

// Withhold takes out of an environment the credentials whose names match none
// of the patterns. It returns the rest, and what it took.
func Withhold(env, passed []string) (kept, withheld []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if IsCredential(name, value) && !MatchesAny(name, passed) {
			withheld = append(withheld, pair)
		} else {
			kept = append(kept, pair)
		}
	}
	return kept, withheld
}

// MatchesAny reports whether a variable's name fits one of the patterns, in any letter case.
func MatchesAny(name string, patterns []string) bool {
	name = strings.ToUpper(strings.ReplaceAll(name, "/", "_")) // npm puts a registry's address in a name
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(strings.ToUpper(pattern), name)
		return matches
	})
}
