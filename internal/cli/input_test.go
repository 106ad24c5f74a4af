package cli

import (
	"bytes"
	"flag"
	"io"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"legate/internal/api"
)

func init() { _ = flag.Set("rapid.seed", "1") } // The command line can still give another.

func piped(data []byte) *reader { return &reader{stdin: bytes.NewReader(data), left: api.MaxMessage} }

func TestTextReadsAlikeHoweverItWasSaved(t *testing.T) {
	encodings := []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[a-zé世😀 \r\n]+`).Draw(t, "text")
		saved, _ := rapid.SampledFrom(encodings).Draw(t, "encoding").NewEncoder().Bytes([]byte(text))
		if file, err := piped(saved).attachment(stdinName); err != nil || string(file.Data) != text || file.MediaType != "" {
			t.Fatalf("got %+v, %v", file, err)
		}
	})
}

func TestAttachmentsAreTextOrImages(t *testing.T) {
	png := []byte("\x89PNG\r\n\x1a\n\x00\xff")
	if file, err := piped(png).attachment(stdinName); err != nil || file.MediaType != "image/png" || !bytes.Equal(file.Data, png) {
		t.Errorf("an image: %+v, %v", file, err)
	}
	if _, err := piped([]byte("\x7fELF\x00\x00")).attachment(stdinName); !api.Is(err, api.InvalidInput) {
		t.Errorf("a program: %v", err)
	}
}

func TestBytesThatAreNotUTF8ReachTheAgent(t *testing.T) {
	file, err := piped([]byte("na\xefve \uFFFD é\n")).attachment(stdinName)
	if want := "na\\xEFve \uFFFD é\n"; err != nil || string(file.Data) != want || !strings.Contains(file.Name, "not UTF-8") {
		t.Errorf("got %q named %q, %v; want %q", file.Data, file.Name, err, want)
	}
}

type endless struct{}

func (endless) Read(into []byte) (int, error) { return len(into), nil }

func TestInputStopsAtTheLimit(t *testing.T) {
	r := &reader{stdin: strings.NewReader("12345"), left: 5}
	if _, err := r.bytes(stdinName); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	for _, more := range []io.Reader{strings.NewReader("6"), endless{}} {
		if _, err := (&reader{stdin: more, left: r.left}).bytes(stdinName); !api.Is(err, api.LimitExceeded) {
			t.Errorf("past the limit: %v", err)
		}
	}
}

func TestDurationFlag(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "90s": 90 * time.Second, " 1H30M ": 90 * time.Minute, "7d": 7 * day, "0.5D": day / 2} {
		var got durationFlag
		if err := got.Set(text); err != nil || time.Duration(got) != want {
			t.Errorf("%q is %v, %v; want %v", text, &got, err, want)
		}
	}
	for _, text := range []string{"", "30", "-1s", "d", "1h2d", "200000d", "soon"} {
		if got := new(durationFlag); got.Set(text) == nil {
			t.Errorf("%q was taken for %v", text, got)
		}
	}
}

func FuzzDurationFlag(f *testing.F) {
	for _, seed := range []string{"0", "1.5h", "48h", "106751d", "106752d", "-0d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, again durationFlag
		if first.Set(text) == nil && (first < 0 || again.Set(first.String()) != nil || again != first) {
			t.Fatalf("%q was read as %v, and that as %v", text, &first, &again)
		}
	})
}
