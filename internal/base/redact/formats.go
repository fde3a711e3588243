package redact

import (
	"regexp"
	"strings"
	"sync"
)

// A format describes one kind of secret. To add a kind, add a row to [formats] and an example to the tests.
type format struct {
	// prefixes are literals of two bytes or more, separated by white space. The pattern runs only
	// where one of them starts a word, because searching a long text by regexp alone is far slower.
	prefixes string
	// midWord lets a prefix match inside a word too.
	midWord bool
	// pattern must match right after the prefix, and has one group, where the secret ends. It sees
	// each byte as one character, and a [Marker] as the one character █.
	pattern string
	// groupOnly is set if the secret is the group alone. Otherwise the secret starts with the prefix.
	groupOnly bool
	// accept, if set, tells a secret from ordinary text that the pattern matches too.
	accept func(candidate) bool
}

// A candidate is what a pattern matched, cut at the two ends of its group.
type candidate struct{ before, group, after string }

// Parts of patterns.
const (
	quote = `(?:["'\x60]|\\"|\\\\\\")`
	// literal is a credential, and then what shows whether it is part of an expression. A dot at
	// its end belongs to the sentence.
	literal = `([\w+/=~.-]*[\w+/=~-])\.*[(\[█,)]?`
	// outsideURL lists the characters that end the authority of a URL.
	outsideURL = `\x00-\x20/\\"'\x60<>`
)

const keyVariables = `ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN OPENAI_API_KEY CODEX_API_KEY
	GEMINI_API_KEY GOOGLE_API_KEY XAI_API_KEY GROK_API_KEY GROQ_API_KEY DEEPSEEK_API_KEY MISTRAL_API_KEY
	OPENROUTER_API_KEY TOGETHER_API_KEY FIREWORKS_API_KEY COHERE_API_KEY PERPLEXITY_API_KEY
	DASHSCOPE_API_KEY QWEN_API_KEY MOONSHOT_API_KEY KIMI_API_KEY ZAI_API_KEY ZHIPU_API_KEY AZURE_API_KEY
	AZURE_OPENAI_API_KEY ANTHROPIC_FOUNDRY_API_KEY CODEX_ACCESS_TOKEN OPENAI_ADMIN_KEY OLLAMA_API_KEY LMSTUDIO_API_KEY VLLM_API_KEY
	AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK GITHUB_TOKEN GH_TOKEN GITLAB_TOKEN
	SLACK_BOT_TOKEN STRIPE_SECRET_KEY STRIPE_API_KEY NPM_TOKEN HF_TOKEN HUGGING_FACE_HUB_TOKEN
	X-API-KEY X-GOOG-API-KEY`

// formats returns the known kinds of secret. Of two that match at one place, the first wins.
func formats() []format {
	return []format{
		// Keys with a shape of their own.
		{prefixes: "sk-ant- sk-proj- sk-svcacct- sk-admin-", pattern: `([\w-]{20,})`},
		{prefixes: "sk- github_pat_ GOCSPX- xapp-", pattern: `([\w-]{20,})`, accept: isRandom},
		{prefixes: "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs-", pattern: `([\w-]{16,})`, accept: hasDigit},
		{prefixes: "xai- gsk_ ghp_ gho_ ghu_ ghs_ ghr_ npm_ hf_", pattern: `([[:alnum:]]{30,})`},
		{prefixes: "sk_live_ sk_test_ rk_live_ rk_test_", pattern: `([[:alnum:]]{16,})`},
		{prefixes: "whsec_", pattern: `([[:alnum:]+/=]{24,})`},
		{prefixes: "glpat- gldt- glrt- glptt- glcbt- gloas- ya29.", pattern: `([\w-]{20}(?:[\w.-]*[\w-])?)`},
		// These prefixes are so short that they turn up in base64, so the length must be exact.
		{prefixes: "AIza", pattern: `([\w-]{35})(?:[^[:alnum:]]|$)`},
		{prefixes: "AKIA ASIA", pattern: `([A-Z0-9]{16})(?:[^[:alnum:]]|$)`},
		// A JSON Web Token.
		{prefixes: "eyJ", pattern: `([[:alnum:]]{8,}\.ey[\w-]{6,}\.[\w-]*)`},

		// Secrets that only the text before them gives away.
		{
			prefixes:  "hooks.slack.com/services/",
			pattern:   `([A-Z0-9]+/[A-Z0-9]+/[[:alnum:]]{20,})`,
			groupOnly: true,
		},
		{
			prefixes:  "Authorization authorization AUTHORIZATION",
			pattern:   `["':=,\[\] \\]{0,16}(?:[Bb]earer|[Bb]asic|[Tt]oken) [ \t]{0,16}` + literal,
			groupOnly: true,
			accept:    isHeaderCredential,
		},
		{
			prefixes:  "Bearer bearer BEARER",
			pattern:   ` [ \t]{0,16}` + literal,
			groupOnly: true,
			accept:    isBearerToken,
		},
		// An assignment in a shell, YAML, JSON or code.
		{
			prefixes:  keyVariables + " " + strings.ToLower(keyVariables) + " X-Api-Key X-API-Key",
			pattern:   quote + `?\]?[ \t]{0,16}(?::=|=>|=|:)[ \t]{0,16}` + quote + `?` + literal,
			groupOnly: true,
			accept:    isAssignedSecret,
		},
		// A URL's password runs to the last @ of the authority, since people leave an @ in it unescaped.
		{
			prefixes:  `:// :\/\/`,
			midWord:   true,
			pattern:   `[^:?#,` + outsideURL + `]*:((?:[^█` + outsideURL + `]|\\u)+)@`,
			groupOnly: true,
			accept:    isURLPassword,
		},
	}
}

var (
	formatScanner = sync.OnceValue(func() *scanner { return scannerOf(formats()) })
	// keyScanner is formatScanner without the guesses that only the text before a value supports.
	keyScanner = sync.OnceValue(func() *scanner {
		all := formats()
		for i, f := range all {
			if f.groupOnly && f.accept != nil {
				all[i].accept = func(c candidate) bool { return f.accept(c) && isGenerated(c.group) }
			}
		}
		return scannerOf(all)
	})
)

func scannerOf(formats []format) *scanner {
	rules := []*rule{{prefixes: []string{pemBegin}, find: findPrivateKey}}
	for _, f := range formats {
		rules = append(rules, f.rule())
	}
	return newScanner(rules)
}

// lazyRegexp compiles a pattern on its first use, so that a command pays only for those that it needs.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func (f format) rule() *rule {
	pattern := lazyRegexp(`^(?:` + f.pattern + `)`)
	find := func(in *input, start, prefixEnd int) match {
		if !f.midWord && !startsWord(in.text, start) {
			return match{}
		}
		at := in.match(pattern(), prefixEnd)
		if at == nil {
			return match{}
		}
		from := at[2]
		to := at[3]
		c := candidate{before: in.text[prefixEnd:from], group: in.text[from:to], after: in.text[to:at[1]]}
		if f.accept != nil && !f.accept(c) {
			return match{to: to}
		}
		if !f.groupOnly {
			from = start
		}
		return match{secret: true, from: from, to: to}
	}
	return &rule{prefixes: strings.Fields(f.prefixes), find: find}
}

// endsInEscape matches after an escape that ends in a letter or digit: \n, \u003d, %3D or a terminal's colour.
var endsInEscape = lazyRegexp(`(?s)(?:\\.|%..|\\u....|(?:\x1b|1b)\[[0-9;]*[mK])$`)

// startsWord reports whether text[i] follows neither a letter nor a digit, other than that of an escape.
func startsWord(text string, i int) bool {
	switch {
	case i == 0:
		return true
	case text[i-1] == '\\':
		// Replacing the letter of an escape would leave JSON invalid.
		return strings.IndexByte("bfnrtu", text[i]) < 0
	case !isAlnum(rune(text[i-1])):
		return true
	}
	before := lookBehind(text, i)
	return strings.ContainsAny(before, `\%[`) && endsInEscape().MatchString(before)
}
