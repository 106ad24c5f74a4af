package objects

import "strings"

// Commit is a parsed commit object.
type Commit struct {
	ID, Tree string
	Parents  []string
	// Author is "Name <address> seconds zone".
	Author, Encoding, Message string
}

// Commit reads a commit.
func (s *Store) Commit(id string) (Commit, error) {
	data, err := s.Read(id)
	c := Commit{ID: id}
	headers, message, _ := strings.Cut(string(data), "\n\n")
	for line := range strings.SplitSeq(headers, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			c.Tree = value
		case "parent":
			c.Parents = append(c.Parents, value)
		case "author":
			c.Author = value
		case "encoding":
			c.Encoding = value
		}
	}
	c.Message = message
	return c, err
}
