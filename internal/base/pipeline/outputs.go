package pipeline

import (
	"os"
	"slices"
)

// Outputs returns the absolute paths of the regular files that this process's stdout and stderr
// end up in, sorted and with symbolic links resolved. What cannot be found out is left out.
//
// On Linux it follows pipes to the processes that have them as stdin, and takes every regular file
// that these have open for writing at this moment. It does not follow a pipe into an ancestor, which
// captures the output and has files of its own. On macOS it does not follow pipes.
func Outputs() []string {
	files := outputFiles()
	slices.Sort(files)
	return slices.Compact(files)
}

// isAt reports whether path names an open file, which it does not once the file has been removed.
func isAt(open os.FileInfo, path string) bool {
	named, err := os.Stat(path)
	return err == nil && os.SameFile(open, named)
}
