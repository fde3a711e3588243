package shared

import (
	_ "embed" // for the protocol
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/rota-agents/rota/internal/atomicfile"
	"github.com/rota-agents/rota/internal/markdown"
	"github.com/rota-agents/rota/internal/projects"
)

//go:embed protocol.md
var protocol string

const (
	protocolFile = projects.Dir + "/protocol.md"
	blockStart   = "<!-- rota:start -->"
	blockEnd     = "<!-- rota:end -->"
)

// agentFiles are those that coding agents read. The first is made if none exists.
var agentFiles = []string{
	"AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md", "CONVENTIONS.md", "codex.md",
	".cursorrules", ".windsurfrules", ".clinerules", ".rules", ".github/copilot-instructions.md",
}

// A Workspace is where agents are to be told of links.
type Workspace struct {
	Root, Name, ThreadsDir string
}

// Introduce puts the "Connected Workspaces" block into the agents' files, or takes it out if there
// are no peers. With create, it makes a file if there is none.
func (w Workspace) Introduce(peers []Peer, create bool) (err error) {
	block := ""
	if len(peers) > 0 {
		block, err = w.block(peers), w.writeProtocol()
	} else if err = os.Remove(filepath.Join(w.Root, protocolFile)); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for _, name := range agentFiles {
		// One of them is often a link to another. A link that leaves the project is not followed.
		path, statErr := filepath.EvalSymlinks(filepath.Join(w.Root, name))
		if info, _ := os.Stat(path); statErr == nil && info != nil && info.Mode().IsRegular() && w.holds(path) {
			create, err = false, errors.Join(err, setBlock(path, block, info.Mode().Perm()))
		}
	}
	if create && block != "" {
		if createErr := atomicfile.Create(filepath.Join(w.Root, agentFiles[0]), []byte(block), 0o644); !errors.Is(createErr, fs.ErrExist) {
			err = errors.Join(err, createErr)
		}
	}
	return err
}

func (w Workspace) holds(path string) bool {
	inside, ok := strings.CutPrefix(path, strings.TrimSuffix(w.Root, "/")+"/")
	return ok && !strings.HasPrefix(inside, ".git/") && !strings.HasPrefix(inside, projects.Dir+"/")
}

func (w Workspace) writeProtocol() error {
	if err := projects.EnsureDir(w.Root); err != nil {
		return err
	}
	text := strings.NewReplacer("PROJECTS", "PROJECTS", "PROJECT", label(w.Name), "THREADS", label(w.ThreadsDir)).Replace(protocol)
	return writeOwn(filepath.Join(w.Root, protocolFile), []byte(text))
}

// block holds no path of this machine, since these files are usually committed.
func (w Workspace) block(peers []Peer) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n## Connected Workspaces\n\nThis project, `%s`, is linked through rota with:\n\n", blockStart, label(w.Name))
	for _, p := range peers {
		fmt.Fprintf(&b, "- `%s`\n", label(p.Name))
	}
	fmt.Fprintf(&b, "\nTheir routes, types and schemas are in `%s/`, and `%s/_index.md` lists the threads with their agents.\n", MemoryDir, label(w.ThreadsDir))
	fmt.Fprintf(&b, "Read `%s` before you use either.\n%s\n", protocolFile, blockEnd)
	return b.String()
}

// label keeps another project's name from leaving its code span, or running on as instructions.
func label(name string) string {
	return fmt.Sprintf("%.100s", strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || strings.ContainsRune("`<>", r) {
			return '_'
		}
		return r
	}, name))
}

func setBlock(path, block string, perm fs.FileMode) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, err := withBlock(string(data), block)
	switch {
	case err != nil:
		return fmt.Errorf("%s is left as it is, because %w", path, err)
	case text == string(data):
		return nil
	case text == "" && filepath.Base(path) == agentFiles[0] && strings.HasPrefix(string(data), blockStart):
		return os.Remove(path)
	}
	return atomicfile.Write(path, []byte(text), perm)
}

// withBlock returns text with block in place of the one that it has. Adding a block and taking it
// out again gives back the same bytes.
func withBlock(text, block string) (string, error) {
	if strings.ContainsRune(text, 0) && block != "" {
		return "", errors.New("it is not UTF-8: save it as that")
	}
	eol := "\n"
	if strings.Contains(text, "\r\n") {
		eol, block = "\r\n", strings.ReplaceAll(block, "\n", "\r\n")
	}
	start, end, open := findBlock(text)
	switch {
	case start < 0 && (block == "" || text == ""):
		return text + block, nil
	case start < 0 && open:
		return "", errors.New("it ends inside a code block: close that")
	case start < 0 && !strings.HasSuffix(text, "\n"):
		return text + eol + eol + strings.TrimSuffix(block, eol), nil
	case start < 0:
		return text + eol + block, nil
	case end < 0:
		return "", errors.New("it has " + blockStart + " without " + blockEnd + ": add the one, or remove the other")
	}
	before, after := text[:start], text[end:]
	if !strings.HasSuffix(text[:end], "\n") {
		if block = strings.TrimSuffix(block, eol); block == "" {
			before = strings.TrimSuffix(strings.TrimSuffix(before, eol), eol)
		}
	} else if block == "" && strings.HasSuffix(before, eol+eol) {
		before = strings.TrimSuffix(before, eol)
	}
	return before + block + after, nil
}

// findBlock returns -1 for a marker that is missing. Those in code are only examples.
func findBlock(text string) (start, end int, endsInCode bool) {
	var fence markdown.Fence
	body := strings.TrimPrefix(text, "\ufeff")
	start, at := -1, len(text)-len(body)
	for line := range strings.Lines(body) {
		switch marker := strings.TrimSpace(line); {
		case fence.Code(strings.TrimRight(line, "\r\n")):
		case strings.EqualFold(marker, blockStart) && start < 0:
			start = at
		case strings.EqualFold(marker, blockEnd) && start >= 0:
			return start, at + len(line), false
		}
		at += len(line)
	}
	return start, -1, fence.Opener != ""
}
