package files

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

const readDescription = "Read a text file, exactly as it is and without line numbers. " +
	"A long file comes in pages, each ending with a note in brackets that says how to get the next."

type readArgs struct {
	Path      string `json:"path" jsonschema:"the file, relative to the workspace root"`
	Offset    int    `json:"offset,omitempty" jsonschema:"the first line to return, counted from 1"`
	Limit     int    `json:"limit,omitempty" jsonschema:"the most lines to return"`
	SkipBytes int    `json:"skip_bytes,omitempty" jsonschema:"bytes to skip in the first line, to continue a line that is longer than a page"`
}

func (t toolbox) readFile(_ context.Context, caller tool.Caller, args readArgs) (tool.Action, error) {
	if args.Offset < 0 || args.Limit < 0 || args.SkipBytes < 0 {
		return tool.Action{}, errors.New("offset, limit and skip_bytes cannot be negative: the first line is offset 1")
	}
	args.Offset = max(args.Offset, 1)
	return t.reading("read", args.Path, func(ctx context.Context, p place) (string, error) {
		output, stamp, err := t.readPage(ctx, p.Path, args)
		if errors.Is(err, fs.ErrNotExist) {
			if err := noteAbsence(ctx, caller.Stamps, p.Path); err != nil {
				return "", err
			}
		}
		if err != nil {
			return "", err
		}
		return output, caller.Stamps.SetStamp(ctx, p.Path, stamp)
	})
}

func (t toolbox) readPage(ctx context.Context, name string, args readArgs) (output, stamp string, err error) {
	f, info, err := t.ws.OpenFile(name)
	if err != nil {
		return "", "", err
	}
	defer f.Close()
	// The stamp comes from the very bytes that the page does. A file too large to change needs none.
	whole := info.Size() <= firewall.MaxFile
	seen := &tally{hash: sha256.New()}
	var source io.Reader = interruptible{ctx: ctx, Reader: f}
	if whole {
		source = io.TeeReader(io.LimitReader(source, firewall.MaxFile+1), seen)
	}
	r := bufio.NewReaderSize(source, 64<<10)

	var p page
	start, _ := r.Peek(sniffSize) // An error comes again with the next read.
	kind := notText(string(start))
	if kind == "" {
		if p, err = nextPage(r, args); err != nil {
			return "", "", fmt.Errorf("%s: %w", firewall.Show(name), err)
		}
	}
	stamp = stampTooLarge
	total := fmt.Sprintf("a file of %d MiB", info.Size()>>20)
	if whole {
		if _, err := io.Copy(io.Discard, r); err != nil {
			return "", "", fmt.Errorf("%s: %w", firewall.Show(name), err)
		}
		stamp = hex.EncodeToString(seen.hash.Sum(nil))
		total = fmt.Sprint(seen.lines)
	}
	if kind != "" {
		return fmt.Sprintf("[%s (%d bytes) cannot be shown: it is %s.]", firewall.Show(name), info.Size(), kind), stamp, nil
	}
	return p.render(args, total), stamp, nil
}

// A tally hashes a stream and counts its lines.
type tally struct {
	hash    hash.Hash
	lines   int
	midLine bool
}

func (t *tally) Write(p []byte) (int, error) {
	if len(p) > 0 {
		if !t.midLine {
			t.lines++
		}
		t.lines += bytes.Count(p[:len(p)-1], []byte("\n"))
		t.midLine = p[len(p)-1] != '\n'
	}
	return t.hash.Write(p)
}

type page struct {
	text string
	more bool
}

func nextPage(r *bufio.Reader, args readArgs) (page, error) {
	if err := seek(r, args.Offset, args.SkipBytes); err != nil {
		return page{}, err
	}
	ahead, err := r.Peek(pageSize + utf8.UTFMax)
	if err != nil && !errors.Is(err, io.EOF) {
		return page{}, err
	}
	end := fitting(ahead, pageSize)
	if lineEnd := bytes.LastIndexByte(ahead[:end], '\n'); end < len(ahead) && lineEnd >= 0 {
		end = lineEnd + 1
	}
	if args.Limit > 0 && args.Limit < end {
		if lines := bytes.SplitAfterN(ahead[:end], []byte("\n"), args.Limit+1); len(lines) > args.Limit {
			end -= len(lines[args.Limit])
		}
	}
	return page{text: string(ahead[:end]), more: end < len(ahead)}, nil
}

// fitting returns how many bytes of text fit in room, in whole characters. A byte that is not
// UTF-8 counts as the replacement character that it becomes on its way to the model.
func fitting(text []byte, room int) int {
	end := 0
	for end < len(text) {
		r, size := utf8.DecodeRune(text[end:])
		room -= utf8.RuneLen(r)
		if room < 0 {
			break
		}
		end += size
	}
	return end
}

// seek moves to a byte of a line, which must be there unless it is the start of the file.
func seek(r *bufio.Reader, line, skip int) error {
	for at := 1; at < line; {
		_, err := r.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err == nil {
			_, err = r.Peek(1)
		}
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("offset %d is past the end, which is at line %d", line, at)
		}
		if err != nil {
			return err
		}
		at++
	}
	for left := skip; left > 0; {
		n := min(left, r.Size()-1)
		ahead, err := r.Peek(n + 1)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(ahead) <= n || bytes.IndexByte(ahead[:n], '\n') >= 0 {
			return fmt.Errorf("skip_bytes %d is past the end of line %d", skip, line)
		}
		_, _ = r.Discard(n)
		left -= n
	}
	return nil
}

func (p page) render(args readArgs, total string) string {
	var notes []string
	last := args.Offset + strings.Count(strings.TrimSuffix(p.text, "\n"), "\n")
	switch {
	case p.text == "":
		return "[The file is empty.]"
	case p.more && !strings.HasSuffix(p.text, "\n"):
		notes = append(notes, fmt.Sprintf("Line %d of %s goes on. Continue with offset=%d skip_bytes=%d.", last, total, last, args.SkipBytes+len(p.text)))
	case p.more:
		notes = append(notes, fmt.Sprintf("Lines %d-%d of %s. Continue with offset=%d.", args.Offset, last, total, last+1))
	}
	if !utf8.ValidString(p.text) {
		notes = append(notes, "Some bytes are not UTF-8. edit_file keeps them, write_file would not.")
	}
	if len(notes) == 0 {
		return p.text
	}
	return p.text + "\n[" + strings.Join(notes, " ") + "]"
}
