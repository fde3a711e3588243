package claude

import (
	"fmt"
	"os"
)

// privateFiles carry what must stay out of argv, which any user can read.
type privateFiles []*os.File

// add returns a path from which a child can read text. Where /proc offers a way to an open file, the
// file loses its name before it is written, so that not even a kill leaves it behind.
func (p *privateFiles) add(text string) (path string, err error) {
	file, err := os.CreateTemp("", "rota-claude-")
	if err == nil {
		*p = append(*p, file)
		path = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())
		if sameFile(path, file.Name()) {
			err = os.Remove(file.Name())
		} else {
			path = file.Name()
		}
	}
	if err == nil {
		_, err = file.WriteString(text)
	}
	if err != nil {
		return "", fmt.Errorf("claude needs a temporary file: %w", err)
	}
	return path, nil
}

func (p *privateFiles) remove() {
	for _, file := range *p {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
