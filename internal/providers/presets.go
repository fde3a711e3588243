package providers

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	anthropicName  = "anthropic"
	openAIName     = "openai"
	responsesName  = "openai-responses"
	openRouterName = "openrouter"
	ollamaName     = "ollama"
)

// A provider is a preset, or a server that the user has named.
type provider struct {
	name    string
	aliases []string
	// keyVariables are tried in order.
	keyVariables []string
	urlVariable  string
	// tokenVariable holds a gateway's bearer token, and headerVariable custom headers.
	tokenVariable, headerVariable string
	baseURL                       string
	defaultModel                  string
	// serves matches the names of the models that the provider makes, if it makes any.
	serves func(model string) bool
	// local marks a program that users run themselves, and custom a server that is no preset.
	local, custom bool
	cloud         *cloud
}

// claudeAliases give the newest model of each of Anthropic's tiers.
var claudeAliases = map[string]string{"opus": "claude-opus-5-6", "sonnet": "claude-sonnet-5-6", "haiku": "claude-haiku-5-5"}

var presets = []provider{
	{
		name: anthropicName, aliases: []string{"claude"},
		keyVariables: []string{"ANTHROPIC_API_KEY"}, urlVariable: "ANTHROPIC_BASE_URL", baseURL: "https://api.anthropic.com",
		tokenVariable: "ANTHROPIC_AUTH_TOKEN", headerVariable: "ANTHROPIC_CUSTOM_HEADERS",
		defaultModel: claudeAliases["sonnet"], serves: matcher(`^(claude-|(sonnet|opus|haiku)($|-))`),
	},
	{
		name: openAIName, aliases: []string{"compatible", "openai-compatible"},
		keyVariables: []string{"OPENAI_API_KEY"}, urlVariable: "OPENAI_BASE_URL", baseURL: "https://api.openai.com/v1",
		headerVariable: "OPENAI_CUSTOM_HEADERS",
		// Later models call tools only through Responses, which a compatible server may not have.
		defaultModel: "gpt-5.5", serves: matcher(`^(ft:)?(gpt-([^o]|o[^s])|chatgpt-|codex-|o\d($|-))`),
	},
	{
		name: "gemini", aliases: []string{"google"},
		keyVariables: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, baseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
		defaultModel: "gemini-3.8-flash", serves: matcher(`^gemini-[^:]*$`),
	},
	{
		name: "xai", aliases: []string{"grok", "x.ai", "x-ai"},
		keyVariables: []string{"XAI_API_KEY"}, baseURL: "https://api.x.ai/v1",
		defaultModel: "grok-4.7", serves: matcher(`^grok-[^:]*$`),
	},
	{
		name:         "deepseek",
		keyVariables: []string{"DEEPSEEK_API_KEY"}, baseURL: "https://api.deepseek.com/v1",
		defaultModel: "deepseek-flash", serves: matcher(`^deepseek-(chat|reasoner|flash|pro|v[4-9])($|[-.][^:]*$)`),
	},
	{
		name: "qwen", aliases: []string{"dashscope", "alibaba"},
		keyVariables: []string{"DASHSCOPE_API_KEY"}, baseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
		defaultModel: "qwen3.7-plus", serves: matcher(`^qw(en|q)[^:/]*-(max|plus|flash|turbo)[^:]*$`),
	},
	{
		name: "zai", aliases: []string{"z.ai", "z-ai", "zhipu", "glm"},
		keyVariables: []string{"ZAI_API_KEY", "ZHIPU_API_KEY"}, baseURL: "https://api.z.ai/api/paas/v4",
		defaultModel: "glm-5.4", serves: matcher(`^glm-[^:]*$`),
	},
	{
		name: openRouterName, aliases: []string{"open-router"},
		keyVariables: []string{"OPENROUTER_API_KEY"}, baseURL: "https://openrouter.ai/api/v1",
		defaultModel: "anthropic/claude-sonnet-5.6",
	},
	{
		name: bedrockName, cloud: bedrock,
		keyVariables: []string{"AWS_BEARER_TOKEN_BEDROCK"}, urlVariable: "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
		defaultModel: claudeAliases["sonnet"],
	},
	{name: vertexName, cloud: vertex, defaultModel: claudeAliases["sonnet"]},
	{
		name: foundryName, cloud: foundry,
		keyVariables: []string{"ANTHROPIC_FOUNDRY_API_KEY"}, urlVariable: "ANTHROPIC_FOUNDRY_BASE_URL",
		defaultModel: claudeAliases["sonnet"],
	},
	{name: azureName, cloud: azure, keyVariables: []string{"AZURE_OPENAI_API_KEY"}, defaultModel: "gpt-5.5"},
	{
		name: ollamaName, aliases: []string{"local", "ollama-chat"}, local: true,
		keyVariables: []string{"OLLAMA_API_KEY"}, urlVariable: "OLLAMA_HOST", baseURL: "http://127.0.0.1:11434/v1",
		// The default must be able to call tools. Ollama's own guide to tools uses this one.
		defaultModel: "qwen3",
	},
	{
		name: "lmstudio", aliases: []string{"lm-studio"}, local: true,
		keyVariables: []string{"LMSTUDIO_API_KEY"}, baseURL: "http://127.0.0.1:1234/v1",
		defaultModel: "openai/gpt-oss-20b",
	},
	{
		name: "vllm", aliases: []string{"hosted-vllm"}, local: true,
		keyVariables: []string{"VLLM_API_KEY"}, baseURL: "http://127.0.0.1:8000/v1",
		defaultModel: "Qwen/Qwen3-0.6B",
	},
}

var (
	// isOpenModel matches the names in Ollama's library, and any name with one of its tags.
	isOpenModel = matcher(`^((code|tiny)?llama|mi[sx]tral|devstral|codestral|qw(en|q)|gemma|phi|gpt-oss|deepseek-|granite|[^/]+:)[^/]*$`)
	// isPublished matches open models whose publisher's name is also a provider's.
	isPublished = matcher(`^(openai/gpt-oss|google/gemma|qwen/qw)`)
	// needsResponses matches the models that Chat Completions does not serve with tools.
	needsResponses = matcher(`^(gpt-(5\.[6-9]|[6-9])|(gpt-|o\d).*-(codex|pro|deep-research)|o\d-(pro|deep-research)|codex-)`)
	// reasonsOnlyInResponses matches the models that Chat Completions serves with tools only if no effort is set.
	reasonsOnlyInResponses = matcher(`^gpt-5\.[45]`)
)

// matcher compiles its pattern when it is first needed, to keep the program's start short.
func matcher(pattern string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + pattern) })
	return func(text string) bool { return compiled().MatchString(text) }
}

func (p provider) makes(model string) bool { return p.serves != nil && p.serves(model) }

func findPreset(matches func(provider) bool) (provider, bool) {
	if i := slices.IndexFunc(presets, matches); i >= 0 {
		return presets[i], true
	}
	return provider{}, false
}

// ownerOf returns the hosted provider whose address baseURL is.
func ownerOf(baseURL string) (provider, bool) {
	host := hostOf(baseURL)
	return findPreset(func(p provider) bool { return !p.local && p.cloud == nil && hostOf(p.baseURL) == host })
}

func hostOf(baseURL string) string {
	parsed, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Hostname())
}

// Canonical returns the usual spelling of a provider's name. Any other name is only put in lower case.
func Canonical(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	dashed := strings.NewReplacer("_", "-", " ", "-").Replace(name)
	if dashed == responsesName || dashed == "responses" {
		return responsesName
	}
	if p, ok := findPreset(func(p provider) bool { return p.name == dashed || slices.Contains(p.aliases, dashed) }); ok {
		return p.name
	}
	return name
}

// IsProtocol reports whether a provider's name is a spelling for any server that imitates OpenAI.
func IsProtocol(name string) bool {
	return Canonical(name) == openAIName && strings.Contains(strings.ToLower(name), "compatible")
}

// KeyVariables lists the variables in which providers' keys usually stand.
func KeyVariables() []string {
	variables := []string{"ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_ADMIN_KEY"}
	for _, p := range presets {
		variables = append(variables, p.keyVariables...)
	}
	return variables
}

// claudeModel spells out the short names of Anthropic's models.
func claudeModel(model string) string {
	tier, version, _ := strings.Cut(strings.ToLower(model), "-")
	newest, isTier := claudeAliases[tier]
	switch {
	case !isTier:
		return model
	case version == "":
		return newest
	}
	return "claude-" + tier + "-" + version
}
