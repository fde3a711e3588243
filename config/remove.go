package config

import (
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// RemoveExternal takes an agent out of the project's file if all that it has there is
// "runner: external", as [Set] writes that. It returns the file's path if it did.
func RemoveExternal(root, name string) (string, error) {
	if inTurn() {
		return "", ErrInTurn
	}
	path := filepath.Join(root, projects.Dir, fileName)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", nil //nolint:nilerr // Without a plain file there is no entry to remove.
	}
	f, err := readFile(path)
	if err != nil || !slices.ContainsFunc(f.agents, func(d declaration) bool { return d.name == name && len(d.own) == 1 }) {
		return "", err
	}
	data, err := readData(path)
	if err != nil {
		return "", err
	}
	text, err := decodeText(path, data)
	if err != nil {
		return "", err
	}
	removed := false
	edited, ok := editYAML(text, func(root *yaml.Node) { removed = removeExternalEntry(root, name) })
	if !ok || !removed || !losesOneValue(path, data, []byte(edited)) {
		return "", nil
	}
	return path, atomicfile.Write(path, []byte(edited), info.Mode().Perm())
}

// losesOneValue reports whether an edit has kept every value but one, which is the removed agent's runner.
func losesOneValue(path string, old, edited []byte) bool {
	before, beforeErr := parseData(path, old)
	after, afterErr := parseData(path, edited)
	if beforeErr != nil || afterErr != nil {
		return false
	}
	kept := leavesOf(after)
	lost := 0
	for key, value := range leavesOf(before) {
		if now, present := kept[key]; !present || now != value {
			lost++
		}
	}
	return lost == 1
}

// removeExternalEntry removes "name: {runner: external}" from under agents, and reports whether it
// did. An entry stays if an anchor may share it with other keys.
func removeExternalEntry(root *yaml.Node, name string) bool {
	section := keyIndex(root, "agents")
	if section < 0 {
		return false
	}
	sectionKey := root.Content[section]
	agents := root.Content[section+1]
	i := keyIndex(agents, name)
	if i < 0 {
		return false
	}
	key := agents.Content[i]
	entry := agents.Content[i+1]
	runner := keyIndex(entry, "runner")
	if runner < 0 || entry.Content[runner+1].Value != RunnerExternal {
		return false
	}
	anchored := agents.Anchor != "" || key.Anchor != ""
	walkYAML(entry, func(n *yaml.Node) { anchored = anchored || n.Anchor != "" })
	if anchored {
		return false
	}
	sectionKey.FootComment = joinComments(key.HeadComment, footComments(entry), key.FootComment, sectionKey.FootComment)
	agents.Content = slices.Delete(agents.Content, i, i+2)
	if len(agents.Content) == 0 {
		// Under "agents: {}", later entries would all be written on that one line.
		root.Content[section+1] = replacement(sectionKey, agents, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"})
	}
	return true
}
