package pipeline

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

func outputFiles() []string {
	var files []string
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		info, err := stream.Stat()
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		path := pathOf(stream)
		if isAt(info, path) {
			files = append(files, path)
		}
	}
	return files
}

// pathOf returns the path of an open file, or "" if the system does not tell.
func pathOf(file *os.File) string {
	buffer := new([unix.PathMax]byte)
	// FcntlInt takes the address as a number. Pinning keeps the buffer off the stack, which may move.
	var pinner runtime.Pinner
	pinner.Pin(buffer)
	defer pinner.Unpin()
	_, err := unix.FcntlInt(file.Fd(), unix.F_GETPATH, int(uintptr(unsafe.Pointer(buffer))))
	if err != nil {
		return ""
	}
	return unix.ByteSliceToString(buffer[:])
}
