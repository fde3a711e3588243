package admin

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// Backup writes the whole bus, with every project on it, to a file that only the user can read.
func (s Store) Backup(ctx context.Context, path string, overwrite bool) (records int, err error) {
	exists := bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.RenameOrForce}, "%s exists already", path)
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return 0, bus.ErrInvalid.With("%s is not a plain file: name the file to write", path)
	} else if err == nil && !overwrite {
		return 0, exists
	}
	conn, err := s.Dial(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	err = retryAfterPurge(func() error {
		return atomicfile.Stream(path, 0o600, overwrite, func(file io.Writer) (err error) {
			buffer := bufio.NewWriterSize(file, 256<<10)
			if records, err = conn.Backup(ctx, buffer); err != nil {
				return err
			}
			return buffer.Flush()
		})
	})
	if errors.Is(err, fs.ErrExist) {
		err = exists
	}
	return records, err
}

// Restore fills the bus from a backup. With replace, the hub's store is moved to the folder that is returned.
func (s Store) Restore(ctx context.Context, path string, replace bool) (records int, kept string, err error) {
	if info, err := os.Stat(path); err != nil {
		return 0, "", bus.ErrInvalid.With("%v", err)
	} else if !info.Mode().IsRegular() {
		return 0, "", bus.ErrInvalid.With("%s is not a plain file: a backup is read more than once", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, "", err
	}
	defer file.Close()
	if !s.External {
		records, kept, err = s.Home.Restore(ctx, file, replace)
		if errors.Is(err, bus.ErrNotEmpty) {
			err = bus.ErrNotEmpty.Advising(bus.Advice{Kind: nextstep.ReplaceStore}, "the hub's store is not empty, and a restore does not merge")
		}
		return records, kept, err
	}
	const fix = "use a new NATS account, or delete the streams whose names start with ROTA_ and OBJ_ROTA_"
	if replace {
		return 0, "", bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.EmptySharedBus, Detail: fix}, "rota never empties a shared bus")
	}
	conn, err := s.Dial(ctx)
	if err != nil {
		return 0, "", err
	}
	defer conn.Close()
	records, err = conn.Restore(ctx, file)
	if errors.Is(err, bus.ErrNotEmpty) {
		err = bus.ErrNotEmpty.With("the bus is not empty, and a restore does not merge: %s", fix)
	}
	return records, "", err
}
