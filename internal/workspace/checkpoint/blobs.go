package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

const (
	// mostBuffered is the size above which contents are streamed, and kept in a file of their own. Such a
	// file can be deleted on a full disk, where a pack cannot be rewritten.
	mostBuffered = 1 << 20
	// mostDirect is how many contents one checkpoint writes itself. For so few, starting git would take longer.
	mostDirect = 8
	// diskBlock is the least that a file takes.
	diskBlock = 4 << 10
)

func blobHeader(size int64) []byte { return fmt.Appendf(nil, "blob %d\x00", size) }

// newBlobHash returns a hash whose sum, once it has been given the content, is git's name for it.
func newBlobHash(size int64) hash.Hash {
	h := sha1.New()
	h.Write(blobHeader(size))
	return h
}

// blobID returns git's name for data, as raw bytes.
func blobID(data []byte) string {
	h := newBlobHash(int64(len(data)))
	h.Write(data)
	return string(h.Sum(nil))
}

// streamID is [blobID] for the start of a file. It returns io.EOF if the file is shorter.
func streamID(f io.ReaderAt, size int64) (string, error) {
	h := newBlobHash(size)
	_, err := io.CopyN(h, io.NewSectionReader(f, 0, size), size)
	return string(h.Sum(nil)), err
}

// startsWith reports whether a file begins with what it held earlier.
func (s *Store) startsWith(path string, earlier state) bool {
	f, err := s.openFile(path)
	if err != nil {
		return false
	}
	defer f.Close()
	id, err := streamID(f, earlier.stamp.size)
	return err == nil && id == earlier.content
}

// loosePath is where a blob is if it is in no pack.
func (s *Store) loosePath(id string) string {
	name := hex.EncodeToString([]byte(id))
	return s.path("blobs.git", "objects", name[:2], name[2:])
}

// A blobWriter starts git once it meets much new content. Nothing is sure to be stored until it is closed.
type blobWriter struct {
	store *Store
	git   *gitcmd.Command
	input io.WriteCloser
	// written is about the most that the new contents take on disk.
	written int64
	// direct counts the contents that were written without git.
	direct int
}

func (w *blobWriter) put(ctx context.Context, id string, data []byte) (err error) {
	if paths.Exists(w.store.loosePath(id)) {
		return nil
	}
	if w.direct < mostDirect {
		w.direct++
		_, err := w.stream(bytes.NewReader(data), int64(len(data)))
		return err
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
	w.written += onDisk(int64(len(data)))
	if _, err := fmt.Fprintf(w.input, "blob\ndata %d\n", len(data)); err != nil {
		return err
	}
	_, err = w.input.Write(data)
	return err
}

// stream stores the start of a file as one of git's loose objects. It returns the id of what it has
// read, since the file may be changing.
func (w *blobWriter) stream(f io.ReaderAt, size int64) (id string, err error) {
	temp, err := os.CreateTemp(w.store.path("blobs.git", "objects"), "tmp_")
	if err != nil {
		return "", err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	buffered := bufio.NewWriterSize(temp, 64<<10)
	level := zlib.BestSpeed
	if size <= mostBuffered {
		// The fastest level leaves a short text as it is, and a search of the user's checkout would find it.
		level++
	}
	packed, _ := zlib.NewWriterLevel(buffered, level) // the level is valid
	h := newBlobHash(size)
	content := io.TeeReader(io.NewSectionReader(f, 0, size), h)
	header := blobHeader(size)
	_, err = io.CopyN(packed, io.MultiReader(bytes.NewReader(header), content), int64(len(header))+size)
	if err := cmp.Or(err, packed.Close(), buffered.Flush(), temp.Sync()); err != nil {
		return "", err
	}
	w.written += onDisk(size)
	id = string(h.Sum(nil))
	path := w.store.loosePath(id)
	if err := os.MkdirAll(filepath.Dir(path), ownerAll); err != nil {
		return "", err
	}
	return id, cmp.Or(os.Rename(temp.Name(), path), atomicfile.SyncDir(filepath.Dir(path)))
}

func (w *blobWriter) close(ctx context.Context) error {
	if w.written > 0 {
		w.store.addUsed(w.written)
	}
	if w.git == nil {
		return nil
	}
	w.input.Close()
	return w.git.Explain(ctx, w.git.Wait())
}

// readBlobs calls use with the content of each id in turn. If the content is not what the id says,
// reading it ends in an error.
func (s *Store) readBlobs(ctx context.Context, ids []string, use func(i int, content io.Reader) error) error {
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
		blob := &blobReader{store: s, id: id}
		var size int64
		if _, err := fmt.Fscanln(answers, &size); err != nil {
			return cmp.Or(ctx.Err(), blob.damaged())
		}
		blob.hash = newBlobHash(size)
		blob.content = io.LimitReader(answers, size)
		if err := use(i, blob); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		if _, err := io.Copy(io.Discard, blob); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		_, _ = answers.ReadByte() // a newline follows
	}
	return nil
}

// A blobReader checks a blob against its id as it is read.
type blobReader struct {
	store   *Store
	id      string
	content io.Reader
	hash    hash.Hash
}

func (r *blobReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	r.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && string(r.hash.Sum(nil)) != r.id {
		return n, r.damaged()
	}
	return n, err
}

func (r *blobReader) damaged() error {
	return fmt.Errorf("the saved content %x is missing from %s, or damaged", r.id, r.store.path("blobs.git"))
}
