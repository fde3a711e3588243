package deploy_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"go.yaml.in/yaml/v3"

	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// passwords start with digits, which NATS would take for a number if they were not quoted.
var passwords = map[string]string{"ROTA_BUS_PASSWORD": "12e4b6d8f0a1c3e5", "ROTA_ROUTE_PASSWORD": "9k7f5d3b1a2c4e68"}

var (
	nodeNames        = []string{"nats1", "nats2", "nats3"}
	coordinatorNames = []string{"coordinator1", "coordinator2"}
)

type service struct {
	Command     []string
	Environment map[string]string
	Healthcheck struct{ Test []string }
}

func readCompose() (services map[string]service, volumes map[string][]string) {
	text := regexp.MustCompile(`\$\{(\w+)(?::-([^}]*)|:\?[^}]*)?\}`).ReplaceAllStringFunc(string(must(os.ReadFile("../docker-compose.yml"))), func(use string) string {
		name, rest, _ := strings.Cut(strings.Trim(use, "${}"), ":")
		return cmp.Or(passwords[name], strings.TrimPrefix(rest, "-"))
	})
	var file struct {
		Services map[string]struct {
			Service service `yaml:",inline"`
			Volumes []string
		}
	}
	must(0, yaml.Unmarshal([]byte(text), &file))
	services, volumes = map[string]service{}, map[string][]string{}
	for name, s := range file.Services {
		services[name], volumes[name] = s.Service, s.Volumes
	}
	return services, volumes
}

// A stack is docker-compose.yml without containers. Each of a node's addresses becomes a port on
// loopback and each mount a local path, and all else is as the file has it.
type stack struct {
	t        *testing.T
	services map[string]service
	local    map[string]*strings.Replacer
	dirs     map[string]string
	// running has the latest process of each service.
	running map[string]*process
}

func startStack(t *testing.T) *stack {
	services, volumes := readCompose()
	s := &stack{t: t, services: services, local: map[string]*strings.Replacer{}, dirs: map[string]string{}, running: map[string]*process{}}
	var addresses []string
	for i, port := range bustest.FreePorts(t, 9) {
		addresses = append(addresses, nodeNames[i/3]+[]string{":4222", ":6222", ":8222"}[i%3], fmt.Sprint("127.0.0.1:", port))
	}
	for name := range services {
		pairs := slices.Clone(addresses)
		s.dirs[name] = t.TempDir()
		for _, volume := range volumes[name] {
			parts, path := strings.Split(volume, ":"), s.dirs[name]
			if strings.HasPrefix(volume, "./") {
				path = must(filepath.Abs(filepath.Join("..", parts[0])))
			}
			pairs = append(pairs, parts[1], path)
		}
		s.local[name] = strings.NewReplacer(pairs...)
	}
	for _, name := range nodeNames {
		s.running[name] = s.start(name)
	}
	for _, name := range nodeNames {
		s.running[name].await(t, "Server is ready")
	}
	for _, name := range coordinatorNames {
		s.running[name] = s.start(name)
	}
	until(t, "a coordinator leads", func() bool { return leader(s.running[coordinatorNames[0]], s.running[coordinatorNames[1]]) >= 0 })
	return s
}

func (s *stack) start(name string) *process { return s.exec(name, s.services[name].Command) }

func (s *stack) exec(name string, command []string) *process {
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dirs[name], "GORACE=atexit_sleep_ms=0"}
	for _, key := range slices.Sorted(maps.Keys(s.services[name].Environment)) {
		env = append(env, key+"="+s.local[name].Replace(s.services[name].Environment[key]))
	}
	argv := slices.Clone(command)
	for i := range argv {
		argv[i] = s.local[name].Replace(argv[i])
	}
	return start(s.t, s.dirs[name], env, argv)
}

func (s *stack) url() string {
	return s.local[coordinatorNames[0]].Replace(s.services[coordinatorNames[0]].Environment["ROTA_BUS_URL"])
}

// env is what the manual tells a member of the team to set.
func (s *stack) env() []string {
	return []string{"ROTA_BUS_URL=" + s.url(), "ROTA_BUS_USER=rota", "ROTA_BUS_PASSWORD=" + passwords["ROTA_BUS_PASSWORD"]}
}

func (s *stack) login() nats.Option { return nats.UserInfo("rota", passwords["ROTA_BUS_PASSWORD"]) }

var leading = regexp.MustCompile(`time=(\S+) level=INFO msg=leading`)

// leader returns which of the coordinators was the last to say that it leads, or -1.
func leader(coordinators ...*process) int {
	found, latest := -1, ""
	for i, p := range coordinators {
		for _, match := range leading.FindAllStringSubmatch(p.err.String(), -1) {
			if match[1] > latest && p.running() {
				found, latest = i, match[1]
			}
		}
	}
	return found
}

func writeFile(t *testing.T, name string, text []byte) string {
	path := filepath.Join(t.TempDir(), name)
	testenv.WriteFile(t, path, string(text))
	return path
}
