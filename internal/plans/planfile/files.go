package planfile

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/rota-agents/rota/internal/base/markdown"
)

// A word without a folder is a file only if it ends in a known way, since it may be a call such as time.Now.
var (
	extensions = setOf(`adoc astro bash bat c cc cfg cjs clj cmake conf cpp cs csproj css csv dart erl ex exs gradle
		graphql go h hcl hpp hs htm html ini ipynb java js json jsonc jsonl jsx kt kts less lock lua md mdx mjs mk mod nix
		php plist png prisma properties proto ps1 py rb rs rst scala scss sh sql sum svelte svg swift tex tf tmpl toml ts
		tsv tsx txt txtar vue xml yaml yml zig`)
	wellKnown = setOf(`Makefile Dockerfile Containerfile Gemfile Rakefile Justfile Jenkinsfile Procfile CODEOWNERS LICENSE
		.gitignore .gitattributes .dockerignore .editorconfig .env .env.example .npmrc .nvmrc .eslintrc .prettierrc`)
	products = setOf(`node.js next.js nuxt.js vue.js react.js express.js nest.js three.js d3.js chart.js alpine.js`)

	hostName  = lazyPattern(`^(?:www\.|[\w.-]+\.(?:com|org|net|io|dev|ai|app|co|in|edu|gov)/)`)
	extension = lazyPattern(`^\.[a-z][a-z0-9]{0,9}$`)
	lineRange = lazyPattern(`(?::[\w.-]*)+$|#.*$`)
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// filesIn returns the listed paths, and those that the texts name outside their code blocks, but not own.
func filesIn(own string, listed []string, texts ...string) []string {
	var files []string
	add := func(name string) {
		name = strings.TrimPrefix(path.Clean(strings.ReplaceAll(name, `\`, "/")), "/")
		isOwn := strings.HasSuffix("/"+filepath.ToSlash(own), "/"+name)
		if len(files) < maxFiles && name != "." && filepath.IsLocal(name) && !isOwn && !slices.Contains(files, name) {
			files = append(files, name)
		}
	}
	for _, name := range listed {
		add(strings.TrimSpace(name))
	}
	for _, text := range texts {
		var fence markdown.Fence
		for line := range strings.Lines(text) {
			if fence.Code(line) {
				continue
			}
			for word := range strings.FieldsFuncSeq(line, endsWord) {
				if name, ok := pathIn(word); ok {
					add(name)
				}
			}
		}
	}
	return files
}

func endsWord(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("`\"'“”‘’,;|→—", r)
}

// pathIn returns the path that a word is, without the punctuation around it.
func pathIn(word string) (string, bool) {
	const longest = 500
	if _, target, isLink := strings.Cut(word, "]("); isLink {
		word = target
	}
	if len(word) > longest || strings.Contains(word, "://") || strings.HasSuffix(strings.TrimRight(word, "."), "()") {
		return "", false
	}
	word = strings.TrimLeft(word, "([")
	if strings.HasPrefix(word, "**") && !strings.HasPrefix(word, "**/") {
		word = word[len("**"):]
	}
	word = strings.TrimRight(strings.TrimPrefix(word, "@"), ")]*_.:!?")
	if !strings.Contains(word, ".") {
		return word, wellKnown[path.Base(word)]
	}
	word = strings.ReplaceAll(lineRange().ReplaceAllString(word, ""), `\`, "/")
	return word, isFile(word)
}

func isFile(word string) bool {
	name := word[strings.LastIndexByte(word, '/')+1:]
	ending := path.Ext(name)
	switch {
	case strings.ContainsAny(word, "*?<>{}$~=:@") || strings.Contains(word, "...") || hostName().MatchString(word):
		return false
	case strings.Count(word, "(") != strings.Count(word, ")"):
		return false
	case wellKnown[name]:
		return true
	case name == word:
		return name != ending && extensions[strings.TrimPrefix(ending, ".")] && !products[fold(name)]
	}
	return extension().MatchString(ending) && !products[fold(name)] && !extensions[strings.TrimPrefix(name, ".")]
}
