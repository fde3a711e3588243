package checkpoint

import "golang.org/x/sys/unix"

// birthTime returns when a file was created, if the file system says.
func birthTime(path string) (int64, bool) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &st)
	return st.Btime.Sec*1e9 + int64(st.Btime.Nsec), err == nil && st.Mask&unix.STATX_BTIME != 0 && st.Btime.Sec > 0
}
