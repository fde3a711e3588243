package prices

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The head of table.txt describes the format of both files.
var (
	//go:embed table.txt
	generated string
	//go:embed extra.txt
	extra string
)

// loadTable reads the table when it is first needed, to keep the program's start short.
var loadTable = sync.OnceValue(func() table {
	t, _ := parseTable(generated, extra) // a test reads every line
	return t
})

// A table is keyed by maker/model.
type table struct {
	listings map[string]Listing
	// aliases give the key of the listing that another name stands for.
	aliases map[string]string
	// makers is keyed by the first word of a model's name.
	makers map[string]string
}

// A row holds a model's prices under some conditions. Of those that apply to a call, the last one counts.
type row struct {
	rates Model
	// from is zero for prices that have held from the start.
	from time.Time
	// opens and closes are the times of day in UTC, as 15:04, between which the row applies. Both may be empty.
	opens, closes string
	// above is the input that a call must exceed, unless it is zero.
	above int64
}

const (
	clock = "15:04"
	// bedrock stands in the maker's place for the prices of Claude in one of Bedrock's regions.
	bedrock = "bedrock"
)

func (r row) applies(now time.Time, input int64) bool {
	tooShort := r.above > 0 && input <= r.above
	if tooShort || now.Before(r.from) {
		return false
	}
	if r.opens == "" {
		return true
	}
	at := now.UTC().Format(clock)
	if r.closes < r.opens {
		return at >= r.opens || at < r.closes
	}
	return at >= r.opens && at < r.closes
}

// parseTable returns what it could read, even with an error.
func parseTable(texts ...string) (table, error) {
	t := table{listings: map[string]Listing{}, aliases: map[string]string{}, makers: map[string]string{}}
	var problems []error
	for _, text := range texts {
		for line := range strings.Lines(text) {
			if strings.HasPrefix(line, "#") {
				continue
			}
			if err := t.add(strings.Fields(line)); err != nil {
				problems = append(problems, fmt.Errorf("%q: %w", line, err))
			}
		}
	}
	return t, errors.Join(problems...)
}

func (t table) add(columns []string) error {
	if len(columns) == 0 {
		return nil
	}
	maker, name, _ := strings.Cut(columns[0], "/")
	if maker != bedrock {
		t.makers[brandOf(name)] = maker
	}
	switch {
	case len(columns) == 3 && columns[1] == "=":
		t.aliases[columns[0]] = columns[2]
		return nil
	case len(columns) != 2 && len(columns) != 8:
		return errors.New("a line has 2 or 8 columns, or is an alias")
	}
	window, err := parseCount(columns[1])
	if err != nil {
		return err
	}
	listing := t.listings[columns[0]]
	listing.ContextWindow = cmp.Or(window, listing.ContextWindow)
	if len(columns) > 2 {
		r, err := parseRow(columns[2:])
		if err != nil {
			return err
		}
		listing.rows = append(listing.rows, r)
	}
	t.listings[columns[0]] = listing
	return nil
}

// parseRow reads the columns from "when" on.
func parseRow(columns []string) (row, error) {
	var r row
	above, err := parseCount(columns[1])
	if err != nil {
		return row{}, err
	}
	r.above = int64(above)
	for i, rate := range []**float64{&r.rates.Input, &r.rates.Output, &r.rates.Cached, &r.rates.CacheWrite} {
		if columns[2+i] == "-" {
			continue
		}
		dollars, err := strconv.ParseFloat(columns[2+i], 64)
		if err != nil {
			return row{}, err
		}
		*rate = &dollars
	}
	switch when := columns[0]; {
	case when == "-":
	case len(when) == len(clock+"-"+clock) && strings.Count(when, ":") == 2:
		r.opens, r.closes, _ = strings.Cut(when, "-")
	default:
		r.from, err = time.Parse(time.DateOnly, when)
	}
	return r, err
}

func parseCount(column string) (int, error) {
	if column == "-" {
		return 0, nil
	}
	return strconv.Atoi(column)
}
