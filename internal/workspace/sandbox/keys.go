package sandbox

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
)

// keyFiles are where SSH, git hosts and clouds keep their keys, from the home folder. The files with which
// builds fetch private packages, such as .npmrc and .netrc, are left out.
var keyFiles = strings.Fields(`
	.gnupg .git-credentials .config/git/credentials .config/gh/hosts.yml .config/glab-cli .password-store .local/share/keyrings
	.aws .azure .config/gcloud .gsutil .boto .s3cfg .oci .aliyun .kube .docker/config.json .config/containers/auth.json
	.config/doctl .config/hcloud .config/scw .config/rclone .config/openstack .fly .wrangler .config/.wrangler
	.config/netlify .local/share/com.vercel.cli .pulumi/credentials.json .terraform.d/credentials.tfrc.json .terraformrc
	.vault-token .databrickscfg .pypirc .cache/huggingface/token Library/Keychains`)

// browserProfiles hold the user's web logins, and the console's token in their storage and history.
var browserProfiles = []string{
	".mozilla", ".config/mozilla", "snap/firefox", ".var/app/org.mozilla.firefox", "Library/Application Support/Firefox",
	".config/google-chrome", ".var/app/com.google.Chrome", "Library/Application Support/Google/Chrome",
	".config/chromium", "snap/chromium", ".var/app/org.chromium.Chromium", "Library/Application Support/Chromium",
	".config/microsoft-edge", "Library/Application Support/Microsoft Edge", ".config/BraveSoftware", "Library/Application Support/BraveSoftware",
	"Library/Safari", "Library/Containers/com.apple.Safari",
}

// keyFileVariables name such files in other places.
var keyFileVariables = strings.Fields(`
	AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR AZURE_FEDERATED_TOKEN_FILE
	CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS KUBECONFIG GH_CONFIG_DIR GNUPGHOME`)

// cloudVariables hold such keys themselves.
var cloudVariables = strings.Fields(`
	AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK AWS_CONTAINER_AUTHORIZATION_TOKEN
	AZURE_CLIENT_SECRET AZURE_STORAGE_KEY ARM_CLIENT_SECRET ARM_ACCESS_KEY GOOGLE_CREDENTIALS CLOUDSDK_AUTH_ACCESS_TOKEN
	CLOUDFLARE_API_TOKEN CLOUDFLARE_API_KEY DIGITALOCEAN_ACCESS_TOKEN DIGITALOCEAN_TOKEN HCLOUD_TOKEN FLY_API_TOKEN
	HEROKU_API_KEY NETLIFY_AUTH_TOKEN VERCEL_TOKEN PULUMI_ACCESS_TOKEN VAULT_TOKEN
	GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITLAB_TOKEN`)

func (o Options) keyVariables() []string {
	all := slices.DeleteFunc(slices.Concat(cloudVariables, o.KeyVariables), func(name string) bool {
		return name == "" || slices.Contains(o.Readable, "$"+name)
	})
	slices.Sort(all)
	return slices.Compact(all)
}

// Keys lists the files and folders with the user's keys and logins, except those that are to be readable.
func (o Options) Keys() []string {
	all := append(o.sshKeys(), o.Logins...)
	for _, name := range slices.Concat(keyFiles, browserProfiles) {
		all = append(all, "~/"+name)
	}
	all = append(all, o.relocated(all)...)
	for _, name := range keyFileVariables {
		all = append(all, filepath.SplitList(o.getenv(name))...)
	}
	return o.withoutOpened(all)
}

// relocated returns where variables such as XDG_CONFIG_HOME have moved paths of the home folder to.
func (o Options) relocated(names []string) (moved []string) {
	homes := map[string]string{"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_CACHE_HOME": ".cache", "DOCKER_CONFIG": ".docker"}
	maps.Copy(homes, o.Homes)
	for variable, usual := range homes {
		for _, name := range names {
			rest, within := strings.CutPrefix(name, filepath.Join("~", usual)+"/")
			if dir := o.getenv(variable); within && dir != "" {
				moved = append(moved, filepath.Join(dir, rest))
			}
		}
	}
	return moved
}

// withoutOpened resolves paths, and drops those that the user has made readable or writable.
func (o Options) withoutOpened(names []string) []string {
	opened := o.resolveAll(slices.Concat(o.Readable, o.Writable))
	return slices.DeleteFunc(o.resolveAll(names), func(path string) bool {
		return slices.ContainsFunc(opened, func(open string) bool { return paths.Within(path, open) || paths.Within(open, path) })
	})
}

// sshKeys leaves out what ssh needs in order to use a key that its agent holds: settings, public keys and sockets.
func (o Options) sshKeys() (keys []string) {
	_ = filepath.WalkDir(o.resolve("~/.ssh"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Type() != fs.ModeSocket && !isPublicInSSH(path) {
			keys = append(keys, path)
		}
		return nil
	})
	return keys
}

// sshSetting finds a line that only ssh's settings have, since a file that they include may have any name.
var sshSetting = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?im)^\s*(Host|Match|Include)[ \t=]`) })

func isPublicInSSH(path string) bool {
	name := filepath.Base(path)
	if strings.HasSuffix(name, ".pub") || strings.HasPrefix(name, "known_hosts") || name == "config" || name == "allowed_signers" {
		return true
	}
	text, _ := bounded.ReadFile(path, bounded.Small)
	return sshSetting().Match(text) && !bytes.Contains(text, []byte("PRIVATE KEY"))
}

// launchers are the sockets of services that start any program on request, outside the sandbox.
func (o Options) launchers() []string {
	tmux := fmt.Sprint("tmux-", os.Getuid())
	all := []string{"/run/docker.sock", "/run/podman", "/run/containerd", "/run/screen", "/run/systemd/private", "~/.docker/run", "/tmp/" + tmux}
	if dir := o.getenv("TMUX_TMPDIR"); dir != "" {
		all = append(all, filepath.Join(dir, tmux))
	}
	if dir := o.getenv("XDG_RUNTIME_DIR"); dir != "" {
		for _, name := range []string{"bus", "systemd", "docker.sock", "podman"} {
			all = append(all, filepath.Join(dir, name))
		}
	}
	return o.withoutOpened(all)
}

// hidden leaves out what holds the workspace, unless rota itself has named it.
func (p *Policy) hidden() []string {
	o := p.options
	root := o.resolve(".")
	all := slices.DeleteFunc(slices.Concat(o.Keys(), o.launchers()), func(path string) bool {
		return paths.Within(root, path) || strings.HasPrefix(path, "/dev/null")
	})
	all = slices.DeleteFunc(append(all, o.resolveAll(o.Hidden)...), isMissing)
	slices.Sort(all)
	return slices.Compact(all)
}
