// Command manual writes the man pages and shell completions of a release. It is a program of its
// own, so that rota carries none of it.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/cli"
)

func main() {
	log.SetFlags(0)
	var e edition
	flag.StringVar(&e.version, "version", "", "the release's `version`")
	flag.StringVar(&e.date, "date", "", "the release's `date`")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: manual [-version VERSION] [-date DATE] FOLDER")
	}
	e.date, _, _ = strings.Cut(e.date, "T")
	if err := write(flag.Arg(0), cli.Tree(), e); err != nil {
		log.Fatal(err)
	}
}

// write fills dir as /usr/share is laid out for man pages, and puts the completions beside them.
func write(dir string, root *cobra.Command, e edition) error {
	pages := filepath.Join(dir, "man", "man1")
	completions := filepath.Join(dir, "completions")
	if err := errors.Join(os.MkdirAll(pages, 0o755), os.MkdirAll(completions, 0o755)); err != nil {
		return err
	}
	return errors.Join(
		writePages(pages, root, e),
		root.GenBashCompletionFileV2(filepath.Join(completions, "rota.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_rota")),
		root.GenFishCompletionFile(filepath.Join(completions, "rota.fish"), true),
	)
}

func writePages(dir string, cmd *cobra.Command, e edition) error {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, err := w.Write([]byte(manPage(cmd, e)))
	err = errors.Join(err, w.Close(), os.WriteFile(filepath.Join(dir, pageName(cmd)+".1.gz"), packed.Bytes(), 0o644))
	for _, sub := range documented(cmd) {
		err = errors.Join(err, writePages(dir, sub, e))
	}
	return err
}
