package acp

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/runners/internal/headless"
	"github.com/rota-agents/rota/runners/internal/settingsfile"
)

// CheckLogin says whether the CLI has the means to call a model. It is exported for rota's own packages only.
// None of these CLIs has a command that tells, so the answer comes from their files and variables.
func (r *Runner) CheckLogin() login.Status {
	if r.checkLogin == nil {
		return login.Status{}
	}
	return r.checkLogin(r.program)
}

func presentIf(found bool) login.Status {
	if found {
		return login.Status{State: login.Present}
	}
	return login.Status{}
}

// A variableSet has the names of the variables that have a value in some place from which a CLI may take them.
type variableSet map[string]bool

// findVariables reads more .env files than Gemini CLI or Qwen Code would, so that it misses no key.
func findVariables(p *headless.Program, home, folder string) variableSet {
	dirs := []string{home, p.Getenv("HOME"), filepath.Dir(home), fileIn(p.Getenv("HOME"), folder)}
	for _, dir := range []string{p.Dir, settingsDir(p)} {
		for below := ""; dir != below; dir = filepath.Dir(dir) {
			dirs = append(dirs, dir, filepath.Join(dir, folder))
			below = dir
		}
	}
	set := variableSet{}
	for _, pair := range p.Env {
		name, value, _ := strings.Cut(pair, "=")
		set[name] = value != ""
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		for _, found := range assignment.FindAllStringSubmatch(regularFileText(fileIn(dir, ".env")), -1) {
			if strings.Trim(found[2], " \t\"'`") != "" {
				set[found[1]] = true
			}
		}
	}
	return set
}

func (s variableSet) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return s[name] })
}

// A signIn is the way to log in that the settings of Gemini CLI or Qwen Code choose.
type signIn struct {
	Method string `json:"selectedType"`
	Key    string `json:"apiKey"`
}

// chosenSignIn lays the files over each other. It also takes the name that the choice had in older settings.
func chosenSignIn[Values any](files []settingsFile[Values]) signIn {
	var all struct {
		Former   string `json:"selectedAuthType"`
		Security struct {
			Auth signIn `json:"auth"`
		} `json:"security"`
	}
	for _, file := range files {
		headless.Decode(file.text, &all)
	}
	if all.Security.Auth.Method == "" && all.Former != "" {
		return signIn{Method: "unknown"}
	}
	return all.Security.Auth
}

func checkGeminiLogin(p *headless.Program) login.Status {
	settings, err := readGeminiSettings(p)
	if err != nil || settings.home == "" {
		return login.Status{}
	}
	method := chosenSignIn(settings.files).Method
	variables := findVariables(p, settings.home, ".gemini")
	hasSavedKeys := paths.Exists(filepath.Join(settings.home, "gemini-credentials.json"))
	switch {
	case method == "oauth-personal":
		return checkGoogleAccount(p, settings.home, variables)
	case method == "vertex-ai":
		return presentIf(variables["GOOGLE_API_KEY"])
	case method != "" && method != "gemini-api-key":
		return login.Status{}
	case variables["GEMINI_API_KEY"]:
		return login.Status{State: login.Present}
	case hasSavedKeys, method == "" && variables.hasAny("GOOGLE_GEMINI_BASE_URL", "CLOUD_SHELL", "GEMINI_CLI_USE_COMPUTE_ADC"):
		return login.Status{}
	case !mayHaveKeychain(p):
		return p.FoundNoLogin()
	case method == "":
		// Gemini notes the method when it saves a key in the keychain, but the settings may have been removed since.
		status := p.LoggedOut()
		status.State = login.Doubtful
		status.Problem = "gemini does not seem to be logged in"
		return p.Inferred(status)
	}
	return login.Status{}
}

// checkGoogleAccount cannot be sure about an account without a project, since Google may assign one with the licence.
func checkGoogleAccount(p *headless.Program, home string, variables variableSet) login.Status {
	hasFile := paths.Exists(filepath.Join(home, "oauth_creds.json"))
	isElsewhere := variables.hasAny("GEMINI_FORCE_ENCRYPTED_FILE_STORAGE", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_ACCESS_TOKEN")
	switch {
	case !hasFile && !isElsewhere:
		return p.FoundNoLogin()
	case !variables.hasAny("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "CLOUD_SHELL", "CODE_ASSIST_ENDPOINT"):
		return p.Inferred(login.Status{
			State:   login.Doubtful,
			Problem: "gemini seems to use a personal Google login, which Google no longer serves",
			Fix:     "run `gemini`, and choose an API key or Vertex AI with /auth; with a Code Assist licence, set GOOGLE_CLOUD_PROJECT",
		})
	}
	return presentIf(hasFile)
}

// mayHaveKeychain is true on a Mac, and on Linux wherever a session's bus may be found.
func mayHaveKeychain(p *headless.Program) bool {
	return runtime.GOOS != "linux" || p.HasAny("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "DISPLAY")
}

func checkQwenLogin(p *headless.Program) login.Status {
	settings, err := readQwenSettings(p)
	if err != nil || settings.home == "" {
		return login.Status{}
	}
	chosen := chosenSignIn(settings.files)
	variables := findVariables(p, settings.home, ".qwen")
	hasProviders := false
	for _, file := range append(slices.Clone(settings.files), settings.project) {
		hasProviders = hasProviders || len(file.values.ModelProviders) > 0
		for name := range file.values.Env {
			variables[name] = true
		}
	}
	// Without a choice in the settings, Qwen Code takes a provider only if a variable names its model.
	hasModel := variables.hasAny("OPENAI_MODEL", "QWEN_MODEL", "ANTHROPIC_MODEL", "GEMINI_MODEL", "GOOGLE_MODEL")
	hasOpenAI := variables["OPENAI_API_KEY"] && variables["OPENAI_BASE_URL"] && variables.hasAny("OPENAI_MODEL", "QWEN_MODEL")
	switch {
	case chosen.Method == "qwen-oauth":
		return p.Inferred(login.Status{
			State:   login.Missing,
			Problem: "qwen is set to use Qwen OAuth, a free login that has ended",
			Fix:     "run `qwen`, and choose a plan or an API key with /auth",
		})
	case chosen.Method != "":
		return presentIf(chosen.Key != "" || (chosen.Method == "openai" && variables["OPENAI_API_KEY"]))
	case hasModel || hasProviders || variables["QWEN_DEFAULT_AUTH_TYPE"]:
		return presentIf(hasOpenAI)
	}
	return p.FoundNoLogin()
}

func checkKimiLogin(p *headless.Program) login.Status {
	if p.HasAny("KIMI_MODEL_NAME") {
		return presentIf(p.HasAny("KIMI_MODEL_API_KEY"))
	}
	type entry struct {
		Key string `toml:"api_key"`
	}
	var config struct {
		Providers map[string]entry `toml:"providers"`
		Models    map[string]entry `toml:"models"`
	}
	home := p.ConfigDir("KIMI_CODE_HOME", ".kimi-code")
	if home == "" || settingsfile.TOML(filepath.Join(home, "config.toml"), &config) != nil {
		return login.Status{}
	}
	// Even its own login needs an entry among the providers.
	if len(config.Providers)+len(config.Models) == 0 {
		return p.FoundNoLogin()
	}
	hasKey := len(filesIn(home, "credentials/*.json")) > 0
	for _, provider := range config.Providers {
		hasKey = hasKey || provider.Key != ""
	}
	return presentIf(hasKey)
}

// checkOpenCodeLogin never finds a login missing, because OpenCode offers some models without one.
func checkOpenCodeLogin(p *headless.Program) login.Status {
	saved, _ := readSettings[jsonObject](fileIn(p.ConfigDir("XDG_DATA_HOME", ".local/share"), "opencode/auth.json"))
	return presentIf(len(saved.values) > 0)
}
