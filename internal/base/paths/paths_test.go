package paths

import (
	"os"
	"path/filepath"
	"testing"
)

func TestReal(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"near": "a/b", "far": dir + "/near", "loop": "loop"} {
		if err := os.Symlink(target, dir+"/"+link); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{
		"": "", "x/./y/": "/x/y", "near": "/a/b", "near/..": "/a", "x/../far/c": "/a/b/c", dir + "/far": "/a/b", "loop": "/loop",
	} {
		if got := Real(dir, path); got != dir+want {
			t.Errorf("%q: got %s, want %s", path, got, dir+want)
		}
	}
}

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a/b", "/a"}: true, {"/a", "/"}: true, {"/ab", "/a"}: false, {"/", "/a"}: false, {"/a", ""}: false,
	} {
		if Within(pair[0], pair[1]) != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}
