package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// Verify reads every record, and describes those that are missing or garbled. Each append names the
// record before it, which shows gaps. An embedded server checks its files too, and its finding is
// [ErrDamaged]. Like [Conn.Backup], it returns [ErrConflict] if records are deleted meanwhile.
func (c *Conn) Verify(ctx context.Context) (records int, findings []Finding, err error) {
	v := &verifier{last: map[string]uint64{}, purged: map[string]uint64{}, keyed: map[string]uint64{}}
	var end uint64
	err = c.readScrubbed(ctx, func(s *snapshot) error {
		end = s.ends[eventStream].LastSeq
		return s.each(ctx, v.visit)
	})
	if err != nil {
		return 0, nil, err
	}
	for _, thread := range slices.Sorted(maps.Keys(v.keyed)) {
		v.findings = append(v.findings, Finding{
			Kind: LostRecords, Of: thread, At: v.keyed[thread],
			Text: fmt.Sprintf("thread %s has lost its latest records: it had reached record %d", thread, v.keyed[thread]),
		})
	}
	if v.watched > end {
		v.findings = append(v.findings, Finding{
			Kind: LostEvents, At: v.watched,
			Text: fmt.Sprintf("the latest events are lost: a watcher had reached record %d", v.watched),
		})
	}
	return v.records, v.findings, nil
}

type verifier struct {
	records  int
	findings []Finding
	// last has the latest record behind each fence, and purged how far its records were deleted on purpose.
	last, purged map[string]uint64
	// keyed has the latest record that a command's key names, for each thread that has not come to it.
	keyed map[string]uint64
	// watched is the latest event that a watcher has had.
	watched uint64
}

func (v *verifier) visit(spec *streamSpec, msg *jetstream.RawStreamMsg, body []byte, unreadable error) error {
	v.records++
	if unreadable != nil || !json.Valid(body) {
		v.findings = append(v.findings, Finding{
			Kind: UnreadableRecord, Of: msg.Subject, At: msg.Sequence,
			Text: fmt.Sprintf("%s: record %d cannot be read", describe(msg.Subject), msg.Sequence),
		})
	}
	parts := strings.Split(msg.Subject, ".")
	if spec == stateStream {
		seq, _ := strconv.ParseUint(strings.TrimSpace(string(msg.Data)), 10, 64)
		switch {
		case strings.HasPrefix(msg.Subject, purgedPrefix):
			v.purged[msg.Subject] = seq
		case strings.HasPrefix(msg.Subject, keyPrefix):
			v.keyed[parts[3]] = max(v.keyed[parts[3]], seq)
		case strings.HasPrefix(msg.Subject, cursorPrefix+watchScope):
			v.watched = max(v.watched, seq)
		}
		return nil
	}
	if thread := parts[len(parts)-1]; strings.HasPrefix(msg.Subject, threadPrefix) && msg.Sequence >= v.keyed[thread] {
		delete(v.keyed, thread)
	}
	fence := cmp.Or(msg.Header.Get(jetstream.ExpectedLastSubjSeqSubjHeader), msg.Subject)
	before, _ := strconv.ParseUint(msg.Header.Get(jetstream.ExpectedLastSubjSeqHeader), 10, 64)
	if before > v.last[fence] && before >= v.purged[purged(fence).subject] {
		v.findings = append(v.findings, Finding{
			Kind: MissingRecord, Of: msg.Subject, At: before,
			Text: fmt.Sprintf("%s has a gap: record %d is missing", describe(msg.Subject), before),
		})
	}
	v.last[fence] = msg.Sequence
	return nil
}

// describe says whose records a subject holds. Its words are part of [Finding.oldKey], so they must not change.
func describe(subject string) string {
	parts := strings.Split(subject, ".")
	last := parts[len(parts)-1]
	switch {
	case strings.HasPrefix(subject, threadPrefix), strings.HasPrefix(subject, tickPrefix):
		return "thread " + last
	case strings.HasPrefix(subject, planPrefix):
		return "plan " + last
	case strings.HasPrefix(subject, notePrefix) && len(parts) > 4:
		return "note #" + strings.Join(parts[4:], "/")
	case strings.HasPrefix(subject, sessionPrefix):
		return "session " + last
	case strings.HasPrefix(subject, callPrefix) && len(parts) > 2:
		return "a tool call of session " + parts[2]
	}
	return subject
}
