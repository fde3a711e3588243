package redact

import "strings"

// The secrets in this file have no shape of their own. What stands before them gives them away.

const keyVariables = `ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN OPENAI_API_KEY CODEX_API_KEY
	GEMINI_API_KEY GOOGLE_API_KEY XAI_API_KEY GROK_API_KEY GROQ_API_KEY DEEPSEEK_API_KEY MISTRAL_API_KEY
	OPENROUTER_API_KEY TOGETHER_API_KEY FIREWORKS_API_KEY COHERE_API_KEY PERPLEXITY_API_KEY
	DASHSCOPE_API_KEY QWEN_API_KEY MOONSHOT_API_KEY KIMI_API_KEY ZAI_API_KEY ZHIPU_API_KEY AZURE_API_KEY
	CODEX_ACCESS_TOKEN OPENAI_ADMIN_KEY OLLAMA_API_KEY LMSTUDIO_API_KEY VLLM_API_KEY
	AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK GITHUB_TOKEN GH_TOKEN GITLAB_TOKEN
	SLACK_BOT_TOKEN STRIPE_SECRET_KEY STRIPE_API_KEY NPM_TOKEN HF_TOKEN HUGGING_FACE_HUB_TOKEN
	X-API-KEY X-GOOG-API-KEY`

func credential(b byte) bool { return base64URL(b) || oneOf("+/=~", b) }

func (c *cursor) quote() bool { return c.take(`"`, `'`, "`", `\"`, `\\\"`) }

// assignment matches a literal value after a variable's name in a shell, YAML, JSON or code.
func assignment(c *cursor) (int, bool) {
	quotedName := c.quote()
	c.take("]")
	operator := c.at
	c.run(blank, 16)
	if !c.take(":=", "=>", "=", ":") || c.peek() == '=' {
		return 0, false
	}
	c.run(blank, 16)
	shell := c.text[operator:c.at] == "="
	quoted := c.quote()
	from := c.at
	value, ok := c.literal()
	switch next := c.peek(); {
	case !ok, quotedName && !quoted:
		return 0, false
	case !quoted && (!shell || next == ',' || next == ')') && !opaque(value):
		return 0, false // a variable in code, or a word in prose
	}
	c.dotted(credential, unlimited)
	return from, true
}

// literal reads the start of a value, and reports whether it is neither an expression nor a placeholder.
func (c *cursor) literal() (string, bool) {
	value := c.dotted(credential, sample)
	end := c.at
	c.run(func(b byte) bool { return b == '.' }, sample)
	expression := oneOf("([", c.peek())
	c.at = end
	return value, !expression && !placeholder(value)
}

// placeholder also covers names of variables, paths, and an operator after a closing quote.
func placeholder(value string) bool {
	if len(value) < shortestValue || !alnum(value[0]) && !looksRandom(value) {
		return true
	}
	if strings.Contains(value, "_") && !has(value, lower) {
		return true
	}
	folded := strings.ToLower(value)
	return strings.Contains(folded, "...") || strings.HasPrefix(folded, "your") || strings.HasSuffix(folded, "-here")
}

// opaque reports whether some part of value is more like a key than like a word or an identifier.
func opaque(value string) bool {
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '.' || r == '_' }) {
		if len(part) >= 32 || len(part) >= shortestValue && len(part)-letters(part) >= 3 && has(part, digit) {
			return true
		}
	}
	return false
}

func letters(s string) int {
	n := 0
	for i := range len(s) {
		if upper(s[i]) || lower(s[i]) {
			n++
		}
	}
	return n
}

func authorization(c *cursor) (int, bool) {
	c.run(func(b byte) bool { return oneOf(`"':=,[] \`, b) }, 16)
	if !c.take("Bearer ", "bearer ", "Basic ", "basic ", "Token ", "token ") {
		return 0, false
	}
	return headerValue(c, func(value string) bool {
		return has(value, digit) || len(value) >= 16 || has(value[1:], upper) && has(value, lower)
	})
}

// bearer is stricter than authorization, because the word also occurs in prose.
func bearer(c *cursor) (int, bool) {
	if !c.take(" ") {
		return 0, false
	}
	return headerValue(c, func(value string) bool { return len(value) >= 16 && opaque(value) })
}

func headerValue(c *cursor, plausible func(string) bool) (int, bool) {
	c.run(blank, 16)
	from := c.at
	if value, ok := c.literal(); !ok || !plausible(value) {
		return 0, false
	}
	c.dotted(credential, unlimited)
	return from, true
}

func authority(b byte) bool { return b > ' ' && !oneOf("/\\\"'`<>@", b) }

// urlPassword matches up to the last @ of the authority, since people leave one in a password unescaped.
func urlPassword(c *cursor) (int, bool) {
	c.run(func(b byte) bool { return b == '@' || authority(b) && !oneOf(":?#,", b) }, unlimited)
	if !c.take(":") {
		return 0, false
	}
	from, end := c.at, 0
	if port := c.run(digit, 5); port != "" && oneOf("?#,;)]|", c.peek()) {
		return 0, false
	}
	for !c.sees(Marker) {
		if c.take("@") {
			end = c.at - 1
		} else if !c.take(`\u`) && c.run(authority, 1) == "" {
			break
		}
	}
	if end <= from || template(c.text[from:end]) {
		return 0, false
	}
	c.at = end
	return from, true
}

func template(password string) bool {
	if name, ok := strings.CutPrefix(password, "$"); ok && !has(name, func(b byte) bool { return !alnum(b) && b != '_' }) {
		return !has(name, digit) || !has(name, lower)
	}
	return strings.Contains(password, "{") && strings.HasSuffix(password, "}") ||
		strings.HasPrefix(password, "$(") || strings.HasPrefix(password, "%(") || strings.HasPrefix(password, `\u003c`) ||
		password[0] == '%' && len(password) == 2 ||
		password[0] == '[' && strings.HasSuffix(password, "]") ||
		strings.Trim(password, "*.") == ""
}
