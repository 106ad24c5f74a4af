package git

import "strings"

// IsID reports whether text is the whole id of an object.
func IsID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

// Short abbreviates an id for a message.
func Short(id string) string { return id[:min(len(id), 12)] }

// Excluding turns ids into the revisions that leave them out.
func Excluding(ids ...string) (revisions []string) {
	for _, id := range ids {
		if id != "" {
			revisions = append(revisions, "^"+id)
		}
	}
	return revisions
}

// FormatOf names the hash function of an id, as git does.
func FormatOf(id string) string {
	if len(id) > 40 {
		return "sha256"
	}
	return "sha1"
}
