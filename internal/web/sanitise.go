package web

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// sanitise is the second line of defence. It writes markup anew, with only the
// elements and attributes that Markdown needs, and only links to the web.
// bluemonday would do this too, but its package init adds 4 ms to every command.
func sanitise(markup []byte) string {
	var safe strings.Builder
	// A link that cannot be followed, such as a path, shows its target as text.
	inLink, unlinked, opened := false, "", 0
	for tokens := html.NewTokenizer(bytes.NewReader(markup)); tokens.Next() != html.ErrorToken; {
		token, keep := tokens.Token(), false
		switch token.Type {
		case html.TextToken:
			keep = true
		case html.StartTagToken:
			if keep = admit(&token); token.Data == "a" && keep {
				inLink = true
			} else if token.Data == "a" {
				unlinked, opened = attribute(&token, "href"), safe.Len()
			}
		case html.EndTagToken:
			if token.Data == "a" {
				safe.WriteString(targetNote(unlinked, safe.String()[opened:]))
				keep, inLink, unlinked = inLink, false, ""
			} else {
				keep = admit(&token)
			}
		}
		if keep {
			safe.WriteString(token.String())
		}
	}
	return safe.String()
}

func targetNote(target, label string) string {
	if plain, err := url.PathUnescape(target); err == nil {
		target = plain
	}
	if target = html.EscapeString(target); strings.Contains(label, target) {
		return ""
	}
	return " (<code>" + target + "</code>)"
}

// admit strips a tag of the attributes that it may not have, and reports whether it may stay.
func admit(tag *html.Token) bool {
	only := func(names ...string) {
		tag.Attr = slices.DeleteFunc(tag.Attr, func(a html.Attribute) bool { return !slices.Contains(names, a.Key) })
	}
	switch tag.Data {
	case "p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "code",
		"em", "strong", "del", "ul", "li", "table", "thead", "tbody", "tr":
		only()
	case "ol":
		only("start")
	case "th", "td":
		only("align")
	case "input":
		only("type", "checked", "disabled")
		return attribute(tag, "type") == "checkbox"
	case "a":
		only("href")
		tag.Attr = append(tag.Attr, html.Attribute{Key: "rel", Val: "noreferrer noopener"}, html.Attribute{Key: "target", Val: "_blank"})
		target, err := url.Parse(attribute(tag, "href"))
		return err == nil && slices.Contains([]string{"http", "https", "mailto"}, target.Scheme)
	default:
		return false
	}
	return true
}

// attribute returns the first value of that name, as a browser takes it.
func attribute(tag *html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
