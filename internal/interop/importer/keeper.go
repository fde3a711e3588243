package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/rota-agents/rota/keeper"
)

// A Note is one of Keeper's, with the tag as groove spelled it.
type Note struct {
	keeper.Note
	Path string
}

type indexEntry struct {
	Type                 string
	Links                []string
	CreatedAt, UpdatedAt date
	// Size matters only for a file that two tags share.
	Size json.RawMessage
}

func isKeeperIndex(path string) bool {
	var index map[string]struct{ Tag string }
	if readJSON(path, &index) != nil {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(index)), func(entry struct{ Tag string }) bool { return entry.Tag != "" })
}

// groove drops these characters from a tag to name its file.
var notInFileName = regexp.MustCompile(`[^a-z0-9/_-]`)

func fileOf(tag string) string { return notInFileName.ReplaceAllString(strings.ToLower(tag), "") }

// ReadKeeper returns the notes of a Keeper folder. A file that the index does not list is a note too.
func ReadKeeper(dir string) (notes []Note, failures []Failure) {
	var index map[string]json.RawMessage
	indexPath := filepath.Join(dir, keeperIndex)
	if err := readJSON(indexPath, &index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		// Once they are in, a second import would not add what the index knows of them.
		failure := Failed(indexPath, err)
		failure.Cause += "; or move it away, to import the notes without their types, links and dates"
		return nil, []Failure{failure}
	}
	files, failures := noteFiles(dir)
	claims := map[string]int{}
	for tag := range index {
		claims[fileOf(tag)]++
	}
	take := func(tag, path string, raw json.RawMessage, shared bool) {
		if note, err := readNote(tag, path, raw, shared); err != nil {
			failure := Failed(path, err)
			failure.Cause = fmt.Sprintf("#%.200s: %s", tag, failure.Cause)
			failures = append(failures, failure)
		} else {
			notes = append(notes, note)
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(index)) {
		name := fileOf(tag)
		i := slices.IndexFunc(files, func(f noteFile) bool { return f.name == name })
		if i < 0 {
			i = slices.IndexFunc(files, func(f noteFile) bool { return strings.EqualFold(f.name, name) })
		}
		if i < 0 {
			failures = append(failures, Failure{Path: indexPath, Cause: fmt.Sprintf("#%.200s: its file, %.200s.md, is missing", tag, name)})
			continue
		}
		files[i].listed = true
		take(tag, files[i].path, index[tag], claims[name] > 1)
	}
	for _, f := range files {
		if !f.listed {
			take(f.name, f.path, json.RawMessage("{}"), false)
		}
	}
	return notes, failures
}

type noteFile struct {
	// name is from the folder, and has no extension.
	name, path string
	listed     bool
}

func noteFiles(dir string) (files []noteFile, failures []Failure) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, name)
		switch {
		case err != nil:
			failures = append(failures, Failure{Path: path, Cause: Failed(path, err).Cause})
		case name != "." && entry.Name()[0] == '.' && entry.IsDir():
			return fs.SkipDir
		case entry.Name()[0] != '.' && !entry.IsDir() && isMarkdown(name):
			files = append(files, noteFile{name: strings.TrimSuffix(name, filepath.Ext(name)), path: path})
		}
		return nil
	})
	return files, failures
}

// readNote is told whether another tag has the same file, in which case groove kept only one's text.
func readNote(tag, path string, raw json.RawMessage, shared bool) (Note, error) {
	var entry indexEntry
	if err := decodeJSON(raw, &entry); err != nil {
		return Note{}, fmt.Errorf("in %s, %w", keeperIndex, err)
	}
	kind := cmp.Or(keeper.Type(strings.ToLower(strings.TrimSpace(entry.Type))), keeper.Manual)
	text, err := ReadText(path)
	switch {
	case err != nil:
		return Note{}, err
	case kind != keeper.Manual && kind != keeper.Doc:
		return Note{}, fmt.Errorf("in %s, the type %.40q is neither manual nor doc", keeperIndex, entry.Type)
	case shared && strconv.Itoa(len(utf16.Encode([]rune(text)))) != string(entry.Size):
		return Note{}, errors.New("groove wrote another tag's text over it, since the two share this file")
	}
	updated := cmp.Or(entry.UpdatedAt.Time, modified(path))
	meta := keeper.Meta{Tag: tag, Type: kind, Links: entry.Links, Created: cmp.Or(entry.CreatedAt.Time, updated), Updated: updated}
	return Note{Note: keeper.Note{Meta: meta, Content: strings.TrimRight(text, " \t\n")}, Path: path}, nil
}
