package checkpoint

import (
	"bufio"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// blobID returns git's name for data, as raw bytes.
func blobID(data []byte) string {
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", len(data))
	h.Write(data)
	return string(h.Sum(nil))
}

// A blobWriter starts git when it first meets new content. Nothing is stored until it is closed.
type blobWriter struct {
	store *Store
	git   *gitcmd.Command
	input io.WriteCloser
}

func (w *blobWriter) put(ctx context.Context, id string, data []byte) (err error) {
	name := hex.EncodeToString([]byte(id))
	if _, err := os.Stat(w.store.path("blobs.git", "objects", name[:2], name[2:])); err == nil {
		return nil
	}
	if w.git == nil {
		git := w.store.inBlobs(ctx, "fast-import", "--quiet", "--depth=0")
		if w.input, err = git.StdinPipe(); err != nil {
			return err
		}
		if err := git.Start(); err != nil {
			return git.Explain(ctx, err)
		}
		w.git = git
	}
	if _, err := fmt.Fprintf(w.input, "blob\ndata %d\n", len(data)); err != nil {
		return err
	}
	_, err = w.input.Write(data)
	return err
}

func (w *blobWriter) close(ctx context.Context) error {
	if w.git == nil {
		return nil
	}
	w.input.Close()
	return w.git.Explain(ctx, w.git.Wait())
}

// readBlobs calls use with the content of each id in turn, once it has checked it against the id.
func (s *Store) readBlobs(ctx context.Context, ids []string, use func(i int, data []byte) error) error {
	if len(ids) == 0 {
		return nil
	}
	var request strings.Builder
	for _, id := range ids {
		fmt.Fprintf(&request, "%x\n", id)
	}
	git := s.inBlobs(ctx, "cat-file", "--batch=%(objectsize)")
	git.Stdin = strings.NewReader(request.String())
	output, err := git.StdoutPipe()
	if err != nil {
		return err
	}
	if err := git.Start(); err != nil {
		return git.Explain(ctx, err)
	}
	defer func() {
		output.Close()
		_ = git.Wait() // every answer has been checked by itself
	}()
	answers := bufio.NewReader(output)
	for i, id := range ids {
		data, ok := nextBlob(answers)
		if err := ctx.Err(); err != nil {
			return err
		}
		if !ok || blobID(data) != id {
			return fmt.Errorf("the saved content %x is missing from %s, or damaged", id, s.path("blobs.git"))
		}
		if err := use(i, data); err != nil {
			return err
		}
	}
	return nil
}

func nextBlob(answers *bufio.Reader) ([]byte, bool) {
	var size uint
	if _, err := fmt.Fscanln(answers, &size); err != nil || size > maxTracked {
		return nil, false
	}
	data := make([]byte, size+1) // a newline follows
	_, err := io.ReadFull(answers, data)
	return data[:size], err == nil
}
