package mirror

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"syscall"
)

const postFile = "watch.pid"

// A post makes its holder the one process that watches a workspace's files. It is a lock on a file,
// so it ends with the process. Forcing it away replaces the file.
type post struct {
	dir  folder
	file *os.File
	info fs.FileInfo
}

// takePost returns nil if another process has it.
func (m *Mirror) takePost(force bool) (*post, error) {
	home, err := m.openHome()
	if err != nil {
		return nil, err
	}
	defer home.Close()
	p := &post{}
	if p.dir, err = home.sub(runtimeDir); err != nil {
		return nil, err
	}
	if force {
		_ = p.dir.Remove(postFile)
	}
	if p.file, p.info, err = p.dir.open(postFile, os.O_WRONLY|os.O_CREATE); err != nil {
		return nil, errors.Join(err, p.dir.Close())
	}
	if err = syscall.Flock(int(p.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		if err = p.file.Truncate(0); err == nil {
			_, err = p.file.WriteString(strconv.Itoa(os.Getpid()))
		}
	}
	if err == nil {
		return p, nil
	}
	p.close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = nil
	}
	return nil, err
}

func (p *post) held() bool {
	// The file is looked up by its full path, in case the whole folder has been removed or moved.
	now, err := os.Lstat(p.file.Name())
	return err == nil && os.SameFile(now, p.info)
}

func (p *post) leave() {
	if p.held() {
		_ = p.dir.Remove(postFile)
	}
	p.close()
}

func (p *post) close() {
	_ = p.file.Close()
	_ = p.dir.Close()
}
