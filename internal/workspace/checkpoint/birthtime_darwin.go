package checkpoint

import "golang.org/x/sys/unix"

// birthTime returns when a file was created, if the file system says. Setting an earlier time of
// modification, as tar does, drags it along, so one that equals that time says nothing.
func birthTime(path string) (int64, bool) {
	var st unix.Stat_t
	err := unix.Lstat(path, &st)
	return st.Btim.Nano(), err == nil && st.Btim.Sec > 0 && st.Btim != st.Mtim
}
