// Package ignore decides which paths of a workspace are hidden from agents.
//
// The rules come in tiers: built-in, git's, the project's and the user's. Within a tier they work
// as in a .gitignore file. The first tier that hides a path settles it, so no other can undo that.
package ignore

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Tier is a set of rules that can negate each other.
type Tier int

// The tiers, in the order in which they are asked. The first three are built in, and match in any
// letter case.
const (
	Secrets Tier = iota
	Noise
	// GitData is .git itself.
	GitData
	// Git is every .gitignore, .git/info/exclude, and the user's global excludes file.
	Git
	// Project is every .rotaignore.
	Project
	User
)

// Options says where the rules are.
type Options struct {
	// Root is absolute, without symbolic links. If it is a subfolder of a git work tree, the ignore
	// files above it count too, unless they hide the root itself.
	Root string
	// UserFile may be empty or missing. Its patterns are relative to Root.
	UserFile string
	// GlobalFile is git's core.excludesFile. It may be empty, missing, or relative to the work tree's top.
	GlobalFile string
	// Proposed holds contents to assume for ignore files in folders, by their path from Root.
	Proposed map[string]string
	// FoldCase is for file systems on which names that differ in case are one file.
	FoldCase bool
}

// A Matcher reads each ignore file once, when it is first needed. Make a new one to see changes.
// It is not safe for concurrent use.
type Matcher struct {
	Options
	top string
	// above leads from the top to the root.
	above []string
	tiers []*tier
}

type tier struct {
	kind     Tier
	foldCase bool
	// fileName, if set, is the file that adds rules in any folder.
	fileName string
	stat     func(string) (fs.FileInfo, error)
	// folders is keyed by the path from the root.
	folders map[string]folder
}

// A folder is what one tier says about the paths in a folder.
type folder struct {
	// names leads here from the top, folded if the tier is.
	names []string
	// files has the weakest first.
	files    []ruleFile
	hiddenBy *Rule
}

type ruleFile struct {
	// depth is how many names lead from the top to where the patterns start.
	depth int
	rules []Rule
}

// New fails if an ignore file exists and cannot be read.
func New(options Options) (*Matcher, error) {
	m := &Matcher{Options: options}
	m.top, m.above = findTop(m.Root)
	if m.GlobalFile != "" && !filepath.IsAbs(m.GlobalFile) {
		m.GlobalFile = filepath.Join(m.top, m.GlobalFile)
	}
	var excluded []Rule
	for _, file := range []string{m.GlobalFile, excludeFile(m.top)} {
		rules, err := readRules(file, m.source(file), os.Stat, m.FoldCase)
		if err != nil {
			return nil, err
		}
		excluded = append(excluded, rules...)
	}
	personal, err := readRules(m.UserFile, m.UserFile, os.Stat, m.FoldCase)
	if err != nil {
		return nil, err
	}
	m.tiers = []*tier{
		{kind: Secrets, foldCase: true},
		{kind: Noise, foldCase: true},
		{kind: GitData, foldCase: true},
		// Git does not follow a .gitignore that is a link.
		{kind: Git, foldCase: m.FoldCase, fileName: ".gitignore", stat: os.Lstat},
		{kind: Project, foldCase: m.FoldCase, fileName: ".rotaignore", stat: os.Stat},
		{kind: User, foldCase: m.FoldCase},
	}
	atRoot := len(m.above)
	first := map[Tier]ruleFile{
		Secrets: {depth: atRoot, rules: secretRules}, Noise: {depth: atRoot, rules: noiseRules}, GitData: {depth: atRoot, rules: gitDataRules},
		Git: {depth: 0, rules: excluded}, User: {depth: atRoot, rules: personal},
	}
	for _, t := range m.tiers {
		root, err := m.descendToRoot(t, first[t.kind])
		if err != nil {
			return nil, err
		}
		t.folders = map[string]folder{".": root}
	}
	return m, nil
}

// Match returns the rule that hides a path or a folder above it, or nil. The path is clean,
// relative to the root, and has slashes. It need not exist.
func (m *Matcher) Match(name string, isDir bool, except ...Tier) (*Rule, error) {
	if name == "." {
		return nil, nil
	}
	dir := path.Dir(name)
	base := path.Base(name)
	for _, t := range m.tiers {
		if slices.Contains(except, t.kind) {
			continue
		}
		parent, err := m.folder(t, dir)
		if err != nil {
			return nil, err
		}
		if rule := t.enter(parent, base, isDir).hiddenBy; rule != nil {
			return rule, nil
		}
	}
	return nil, nil
}

func (m *Matcher) descendToRoot(t *tier, first ruleFile) (folder, error) {
	dir := m.top
	f, err := m.addFile(t, folder{files: []ruleFile{first}}, dir)
	for _, name := range m.above {
		if err != nil {
			break
		}
		f = t.enter(f, name, true)
		if f.hiddenBy != nil {
			// The user chose to work in a folder that the outer repository disowns.
			f = folder{names: f.names}
		}
		dir = filepath.Join(dir, name)
		f, err = m.addFile(t, f, dir)
	}
	return f, err
}

func (m *Matcher) folder(t *tier, dir string) (folder, error) {
	if f, ok := t.folders[dir]; ok {
		return f, nil
	}
	f, err := m.folder(t, path.Dir(dir))
	if err != nil {
		return f, err
	}
	f = t.enter(f, path.Base(dir), true)
	if f.hiddenBy == nil {
		if f, err = m.addFile(t, f, filepath.Join(m.Root, dir)); err != nil {
			return f, err
		}
	}
	t.folders[dir] = f
	return f, nil
}

// addFile adds the rules of the tier's file in dir.
func (m *Matcher) addFile(t *tier, f folder, dir string) (folder, error) {
	if t.fileName == "" {
		return f, nil
	}
	file := filepath.Join(dir, t.fileName)
	rules, err := readRules(file, m.source(file), t.stat, t.foldCase)
	for name, text := range m.Proposed {
		if proposed := filepath.Join(m.Root, name); proposed == file || (m.FoldCase && fold(proposed) == fold(file)) {
			rules = parseFile(name, []byte(text), t.foldCase)
			err = nil
		}
	}
	if len(rules) > 0 {
		f.files = append(slices.Clip(f.files), ruleFile{depth: len(f.names), rules: rules})
	}
	return f, err
}

func (m *Matcher) source(file string) string {
	if rel, err := filepath.Rel(m.Root, file); err == nil && strings.HasPrefix(file, m.top) {
		return rel
	}
	return file
}

// enter steps from a folder to one of its entries. The last rule that matches decides.
func (t *tier) enter(f folder, name string, isDir bool) folder {
	if f.hiddenBy != nil {
		return f
	}
	if t.foldCase {
		name = fold(name)
	}
	f.names = append(slices.Clip(f.names), name)
	for _, file := range slices.Backward(f.files) {
		for i := len(file.rules) - 1; i >= 0 && file.depth < len(f.names); i-- {
			if rule := &file.rules[i]; rule.pattern.matches(f.names[file.depth:], isDir) {
				if !rule.pattern.negated {
					f.hiddenBy = rule
				}
				return f
			}
		}
	}
	return f
}
