package demo

import (
	"os"
	"path/filepath"
	"time"
)

// addBrowser gives the stage a browser that only notes the address. A real one would get the stage's home for its own.
func (s *Stage) addBrowser() error {
	program := filepath.Join(s.dir, "browser")
	s.Env = append(s.Env, "BROWSER="+program)
	return os.WriteFile(program, []byte("#!/bin/sh\nln -s \"$1\" \"$HOME/address\"\n"), 0o700)
}

// ForwardBrowser calls open with the address that the stage's browser is given, unless it is stopped first.
func (s *Stage) ForwardBrowser(open func(address string)) (stop func()) {
	stopped := make(chan struct{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			// A link, unlike a file, is never seen half written.
			if address, err := os.Readlink(filepath.Join(s.dir, "address")); err == nil {
				open(address)
				return
			}
			select {
			case <-time.After(20 * time.Millisecond):
			case <-stopped:
				return
			}
		}
	}()
	return func() {
		close(stopped)
		<-done
	}
}
