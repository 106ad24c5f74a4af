package driver

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxWait is the longest wait that is believed.
const maxWait = 366 * 24 * time.Hour

type retryPatterns struct{ wait, part, epoch, stamp, clock *regexp.Regexp }

var retryWordings = sync.OnceValue(func() retryPatterns {
	const (
		cue  = `(?i)(?:retry(?:ing)?|try again|resets?|wait|available|regain access)`
		unit = `(milliseconds?|ms|seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d)`
	)
	return retryPatterns{
		wait:  regexp.MustCompile(cue + `[ _-]?(?:in|after|delay|for)?(?:_seconds)?[\\"':=~ ]*((?:\d+(?:\.\d+)? ?` + unit + `(?:,? (?:and )?)?)+\b|\d+(?:$|[,;})]|\.(?: |$)))`),
		part:  regexp.MustCompile(`(\d+(?:\.\d+)?) ?` + unit + `?`),
		epoch: regexp.MustCompile(`(?i)(?:\||resets?_?at[\\"':= ]*)(\d{10})\b`),
		stamp: regexp.MustCompile(cue + `\D{0,20}(\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d)(:[\d.]*\d)? ?(Z|UTC|GMT)?(?:([+-]\d\d?):?(\d\d)?)?`),
		clock: regexp.MustCompile(cue + ` (?:at |on )?(?:([a-z]{3})[a-z]* (\d\d?)(?:st|nd|rd|th)?,? (?:\d{4},? )?(?:at )?|(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? (?:at )?)?` +
			`(\d\d?)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?`),
	}
})

// retryAt reads when a limit lifts. It is zero if the text does not say.
func retryAt(text string, now time.Time) time.Time {
	patterns := retryWordings()
	if match := patterns.epoch.FindStringSubmatch(text); match != nil {
		return time.Unix(int64(number(match[1])), 0)
	}
	if match := patterns.stamp.FindStringSubmatch(text); match != nil {
		return stampedTime(match[1:])
	}
	if match := patterns.clock.FindStringSubmatch(text); match != nil {
		return nextOnClock(match[1:], now)
	}
	if match := patterns.wait.FindStringSubmatch(text); match != nil {
		var wait float64
		for _, part := range patterns.part.FindAllStringSubmatch(strings.ToLower(match[1]), -1) {
			wait += number(part[1]) * float64(unitOf(part[2]))
		}
		if wait <= float64(maxWait) {
			return now.Add(time.Duration(wait))
		}
	}
	return time.Time{}
}

// stampedTime reads a date, hours and minutes, seconds, "UTC" and an offset's hours
// and minutes. It is zero if there is no zone, since the provider's is not known.
func stampedTime(fields []string) time.Time {
	date, clock, seconds, utc, offsetHours, offsetMinutes := fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]
	at, err := time.Parse(time.DateTime, date+" "+clock+cmp.Or(seconds, ":00"))
	if err != nil || utc == "" && offsetHours == "" {
		return time.Time{}
	}
	hours := number(offsetHours)
	return at.Add(-time.Duration((hours*60 + math.Copysign(number(offsetMinutes), hours)) * float64(time.Minute)))
}

// nextOnClock finds the next moment that has the month, day, weekday, hour, minute,
// half of the day and zone in fields, of which only hour and half are required.
func nextOnClock(fields []string, now time.Time) time.Time {
	month, day, weekday, hour, minute, half, zone := fields[0], fields[1], fields[2], fields[3], fields[4], fields[5], fields[6]
	if zone != "" {
		location, err := time.LoadLocation(zone)
		if err != nil {
			return time.Time{}
		}
		now = now.In(location)
	}
	hours := int(number(hour)) % 12
	if strings.EqualFold(half, "pm") {
		hours += 12
	}
	at := time.Date(now.Year(), now.Month(), now.Day(), hours, int(number(minute)), 0, 0, now.Location())
	for ; at.Sub(now) <= maxWait; at = at.AddDate(0, 0, 1) {
		onDate := month == "" || strings.EqualFold(at.Format("Jan"), month) && at.Day() == int(number(day))
		onDate = onDate && (weekday == "" || strings.EqualFold(at.Format("Mon"), weekday))
		// A clock is rounded to the minute, so this minute still counts.
		if onDate && at.After(now.Add(-time.Minute)) {
			return at
		}
	}
	return time.Time{}
}

func unitOf(name string) time.Duration {
	switch {
	case name == "ms" || strings.HasPrefix(name, "milli"):
		return time.Millisecond
	case strings.HasPrefix(name, "m"):
		return time.Minute
	case strings.HasPrefix(name, "h"):
		return time.Hour
	case strings.HasPrefix(name, "d"):
		return 24 * time.Hour
	}
	return time.Second
}

// number reads digits that a pattern matched. No digits are zero.
func number(digits string) float64 {
	n, _ := strconv.ParseFloat(digits, 64)
	return n
}
