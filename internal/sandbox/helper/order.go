package helper

import (
	"errors"
	"strconv"
)

// Order is what the helper is to do. Its strings hold no NUL.
type Order struct {
	Argv, Env []string
	// Landlock is nil if the helper is confined enough already.
	Landlock *Ruleset
}

// Ruleset has Landlock's own bits.
type Ruleset struct {
	// Handled is refused wherever Granted does not give it.
	Handled, Scoped uint64
	// OnFiles has the rights that a rule on anything but a folder may have.
	OnFiles uint64
	Granted map[string]uint64
}

// orderVariable and a number name each field of an order. Under such names,
// variables like LD_PRELOAD have no effect before the last exec.
const orderVariable = "LEGATE_ORDER_"

// Variables returns the order as the helper's environment.
func (o Order) Variables() []string {
	fields := o.fields()
	for i, field := range fields {
		fields[i] = orderVariable + strconv.Itoa(i) + "=" + field
	}
	return fields
}

// Bytes returns the order as the helper's descriptor 3, where its size has no limit.
func (o Order) Bytes() (data []byte) {
	for _, field := range o.fields() {
		data = append(append(data, field...), 0)
	}
	return data
}

func split(data []byte) (fields []string) {
	start := 0
	for i, b := range data {
		if b == 0 {
			fields, start = append(fields, string(data[start:i])), i+1
		}
	}
	return fields
}

// fields lists the ruleset first and the command last, so that an order which
// was cut short cannot be taken for one with fewer limits.
func (o Order) fields() []string {
	var rules []string
	if r := o.Landlock; r != nil {
		number := func(n uint64) string { return strconv.FormatUint(n, 10) }
		rules = []string{number(r.Handled), number(r.Scoped), number(r.OnFiles)}
		for path, rights := range r.Granted {
			rules = append(rules, number(rights), path)
		}
	}
	var fields []string
	for _, list := range [][]string{rules, o.Env, o.Argv} {
		fields = append(append(fields, strconv.Itoa(len(list))), list...)
	}
	return fields
}

func parse(fields []string) (o Order, err error) {
	malformed := errors.New("the order is malformed")
	var rules []string
	for _, list := range []*[]string{&rules, &o.Env, &o.Argv} {
		if len(fields) == 0 {
			return o, malformed
		}
		count, err := strconv.Atoi(fields[0])
		if err != nil || count < 0 || count >= len(fields) {
			return o, malformed
		}
		*list, fields = fields[1:1+count], fields[1+count:]
	}
	switch {
	case len(o.Argv) == 0, len(rules) > 0 && (len(rules) < 3 || len(rules)%2 == 0):
		return o, malformed
	case len(rules) == 0:
		return o, nil
	}
	number := func(field string) uint64 {
		n, bad := strconv.ParseUint(field, 10, 64)
		err = errors.Join(err, bad)
		return n
	}
	o.Landlock = &Ruleset{Handled: number(rules[0]), Scoped: number(rules[1]), OnFiles: number(rules[2]), Granted: map[string]uint64{}}
	for i := 3; i < len(rules); i += 2 {
		o.Landlock.Granted[rules[i+1]] = number(rules[i])
	}
	return o, err
}
