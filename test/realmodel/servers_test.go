package realmodel

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// model is the name under which both servers offer the model.
const model = "smol"

// A kind is one of the server programs.
type kind struct {
	name  string
	start func(t *testing.T, window int) (url string)
	// fix is a part of rota's advice for a window that is too small.
	fix string
	// endless makes the model go on for minutes.
	endless steering
	// call makes the model call a tool with a path.
	call func(tool, path string) steering
}

var (
	llama = kind{
		name: "llama.cpp", start: startLlama, fix: "--ctx-size",
		endless: func(b body) { b.set("ignore_eos", true) },
		call: func(tool, path string) steering {
			return func(b body) {
				b["tools"] = fmt.Appendf(nil, `[{"type":"function","function":{"name":%q,"parameters":`+
					`{"type":"object","properties":{"path":{"type":"string","enum":[%q]}},"required":["path"]}}}]`, tool, path)
				b.set("tool_choice", "required")
				b.set("parallel_tool_calls", false)
				// The grammar allows any text before the call, so the call's first token is favoured.
				b["logit_bias"] = []byte(`[["{\"",100]]`)
				b.set("max_tokens", 200)
			}
		},
	}
	ollama = kind{
		name: "ollama", start: startOllama, fix: "OLLAMA_CONTEXT_LENGTH",
		endless: func(b body) { b["format"] = fmt.Appendf(nil, `{"const":%q}`, digits(3500)) },
		call: func(tool, path string) steering {
			return func(b body) {
				schema := fmt.Sprintf(`{"const":{"name":%q,"arguments":{"path":%q}}}`, tool, path)
				b["format"] = []byte(schema)
				b["response_format"] = fmt.Appendf(nil, `{"type":"json_schema","json_schema":{"schema":%s}}`, schema)
			}
		},
	}
)

// onEachServer runs a test once for each kind of server.
func onEachServer(t *testing.T, test func(*testing.T, kind)) {
	weights(t)
	for _, k := range []kind{llama, ollama} {
		t.Run(k.name, func(t *testing.T) { test(t, k) })
	}
}

// weights returns the model's file. It skips the test unless .ci/real runs it.
func weights(t *testing.T) string {
	path := os.Getenv("ROTA_TEST_GGUF")
	if path == "" {
		t.Skip("run .ci/real for the tests of a real model")
	}
	return path
}

// startLlama and startOllama give the server one thread and one slot. A call that it still works on then holds up the next.
func startLlama(t *testing.T, window int) string {
	port := freePort(t)
	url := "http://127.0.0.1:" + port
	serve(t, url+"/health", nil, "llama-server", "--model", weights(t), "--alias", model, "--port", port,
		"--threads", "1", "--parallel", "1", "--temp", "0", "--metrics", "--ctx-size", strconv.Itoa(window),
		"--chat-template-file", "testdata/chat.jinja")
	return url
}

// startOllama leaves the window to Ollama if it is zero. The model is not loaded yet.
func startOllama(t *testing.T, window int) string {
	address := "127.0.0.1:" + freePort(t)
	url := "http://" + address
	env := []string{"OLLAMA_HOST=" + address, "OLLAMA_NO_CLOUD=1", "OLLAMA_NUM_PARALLEL=1", "OLLAMA_CONTEXT_LENGTH=" + strconv.Itoa(window)}
	serve(t, url, env, "ollama", "serve")
	createModel(t, url, model, "testdata/chat.gotmpl")
	return url
}

func createModel(t *testing.T, url, name, templateFile string) {
	template, err := os.ReadFile(templateFile)
	check(t, err)
	home, env := testenv.Home(t)
	modelfile := filepath.Join(home, "Modelfile")
	// Ollama's Responses API takes no stop word, so the model has one of its own.
	const parameters = "PARAMETER num_thread 1\nPARAMETER temperature 0\nPARAMETER stop .\n"
	testenv.WriteFile(t, modelfile, fmt.Sprintf("FROM %s\nTEMPLATE \"\"\"%s\"\"\"\n%s", weights(t), template, parameters))
	create := exec.CommandContext(t.Context(), "ollama", "create", name, "--file", modelfile)
	create.Env = slices.Concat(env, []string{"OLLAMA_HOST=" + url})
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

// serve runs a server until the test ends, and returns once it answers at readyURL.
func serve(t *testing.T, readyURL string, extraEnv []string, program string, args ...string) {
	weights(t)
	home, env := testenv.Home(t)
	log, err := os.Create(filepath.Join(home, "log"))
	check(t, err)
	server := exec.Command(program, args...)
	server.Env = slices.Concat(env, extraEnv)
	server.Stdout = log
	server.Stderr = log
	// Ollama runs the model in a child.
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, server.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
		_ = server.Wait()
		_ = log.Close()
		text, _ := os.ReadFile(log.Name())
		if strings.Contains(string(text), "truncating input") {
			t.Errorf("%s cut a prompt", program)
		}
		if t.Failed() {
			t.Logf("the end of the log of %s:\n%s", program, text[max(0, len(text)-1000):])
		}
	})
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, ok := get(readyURL); ok {
			return
		}
	}
	t.Fatalf("%s did not start", program)
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func get(url string) (text string, ok bool) {
	response, err := http.Get(url)
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	return string(read), err == nil && response.StatusCode == http.StatusOK
}

// metric reads one of llama-server's counters.
func metric(t *testing.T, url, name string) int {
	metrics, _ := get(url + "/metrics")
	match := regexp.MustCompile(`(?m)^llamacpp:` + name + ` (\d+)$`).FindStringSubmatch(metrics)
	if match == nil {
		t.Fatalf("the metrics lack %s:\n%s", name, metrics)
	}
	value, _ := strconv.Atoi(match[1])
	return value
}

// digits returns a text that has a token for each of its bytes, which is four times what rota estimates.
func digits(size int) string { return strings.Repeat("0123456789", size/10) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
