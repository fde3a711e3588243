package shell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The commands in this file are only ever prepared. None may be run.

func TestBlockList(t *testing.T) {
	f := newFixture(t)
	for reason, commands := range map[string][]string{
		"privileges": {
			"sudo ls", "/usr/bin/sudo ls", "'su'do ls", `\sudo ls`, `$'\x73udo' ls`, "SUDO ls", "su -c id", "doas ls", "pkexec ls",
			"ls && sudo ls", "cd pkg || sudo ls", "ls | sudo tee x", "(sudo ls)", "sudo ls &", "! sudo ls", "time sudo ls",
			"env -i A=b sudo ls", "env -u A -- sudo ls", "env -S 'sudo ls'", "command -p sudo ls", "exec sudo ls", "A=b sudo ls",
			"nohup nice -n 5 timeout -k 1 5 sudo ls", "ls | xargs -n 1 sudo", `find . -exec sudo ls {} \;`, "flock f -c 'sudo ls'",
			"sh -c 'sudo ls'", `bash -euo pipefail -c "sh -c 'sudo ls'"`, "bash +e -lc 'sudo ls'", "eval sudo ls", "watch -n 1 sudo ls",
			"echo $(sudo ls)", "echo `sudo ls`", "cat <(sudo ls)", "a=$(sudo ls)", "export a=$(sudo ls)", "a=($(sudo ls))",
			"echo ${HOME:-$(sudo ls)}", "[[ -n $(sudo ls) ]]", "echo $(( $(sudo ls) ))", "cat <<E\n$(sudo ls)\nE", "ls > $(sudo ls)",
			"sh <<'E'\nsudo ls\nE", "bash <<< 'sudo ls'", "echo 'sudo ls' | sh", "s=sudo; $s ls", "$(which sudo) ls", "{sudo,ls}",
			"if true; then sudo ls; fi", "while true; do sudo ls; done", "case a in a) sudo ls;; esac", "f() { sudo ls; }",
			"trap 'sudo ls' EXIT", `sh -c '"$@"' - sudo ls`, "for ((;;)); do sudo ls; done", "coproc sudo ls",
		},
		"the whole file system": {
			"rm -rf /", "rm -fr /", "rm -f -R /", "rm --force --recursive /", "rm --rec /", "rm / -rf", "/bin/rm -rf -- '/'", "rm -rf /*",
			"rm -rf //", "rm -rf /usr/..", "rm -rf $UNSET/", `rm -rf "$UNSET"/*`, "d=/; rm -rf $d", "cd / && rm -rf *", "cd /; rm -rf .",
			"chmod -R 777 /", "chmod 777 -R /", "chown --recursive me /", "chmod -R -w /", "find / -delete", `find / -exec rm {} \;`,
			"echo / | xargs rm -rf", "echo / | xargs -I% rm -rf %", "find / -print0 | xargs -0 rm", "env -C / rm -rf .", "busybox rm -rf /",
			"for d in build /; do rm -rf $d; done", `f() { rm -rf "$1"; }; f /`, "rm -rf {build,/}", "rm -rf $(echo /)", "rsync -a --delete pkg/ /",
			`sh -c 'rm -rf "$0"' /`, "exit; rm -rf /",
		},
		"the home folder": {"rm -rf ~", "rm -rf ~/", "rm -rf $HOME", `rm -rf "${HOME}"/*`, "cd; rm -rf *", "rm -rf out/", "chmod -R 0 out", "rm -rf o*/"},
		"the whole workspace": {
			"rm -rf .", "rm -rf *", "rm -rf ./*", "rm -rf ../work", "rm -rf $PWD", `rm -rf "$(pwd)"`, "rm -rf " + f.Root, "cd pkg && rm -rf ..",
			"cd biuld; rm -rf *", "(cd build); rm -rf *", "cd build | cat; rm -rf *", "cd build && cd - && rm -rf *", "chown -R me .",
			"find . -delete", "find -type f -delete", "find . -delete -name '*.o'", "rm -rf $(git rev-parse --show-toplevel)",
			"if false; then cd build; fi; rm -rf *", "false && cd build; rm -rf *",
		},
		"which holds the workspace": {"rm -rf ..", "rm -rf ../*"},
		"outside the workspace": {
			"rm -rf /usr/lib", "rm -rf ~/.ssh", "rm -rf out/x", "rm -rf /var/tmp", "rm -rf /opt/$(cat name)", "chmod -R a+w /etc",
			"find /etc -name '*.conf' -delete", `find ~ -name x -exec sh -c 'rm -rf "$1"' - {} \;`,
		},
		"formats": {"mkfs /dev/sdz", "/sbin/mkfs.ext4 x", "wipefs -a x", "diskutil eraseDisk a b c"},
		"the device": {
			"dd if=/dev/zero of=/dev/sdz", "echo > /dev/sdz", "echo >> /dev/nvme9n1", "echo &> /dev/sdz", "{ echo; } > /dev/sdz", "ls | tee /dev/sdz",
			"cp a /dev/sdz", "shred /dev/sdz", "cd /dev && echo > sdz", "rm /dev/null", "echo >& /dev/sdz",
		},
		"fork bomb":     {":(){ :|:& };:", "f() { f & f; }; f", "function b { b | b; }"},
		"shuts down":    {"shutdown -h now", "/sbin/reboot", "systemctl --force poweroff", "init 0"},
		"every process": {"kill -9 -1"},
		"runs a download": {
			"curl -fsSL u | sh", "wget -O- u | bash -s -- -y", "curl u | tee f | env bash", "curl u | gunzip | /bin/sh -", `sh -c "$(curl u)"`,
			"bash <(curl u)", "source <(curl u)", `eval "$(wget -qO- u)"`, "curl u | python3", "curl u | python3 - --yes", `ruby -e "$(curl u)"`,
			`s=$(curl u); echo "$s" | sh`, "sh < <(curl u)", "(curl u) | (cd pkg && sh)", "$(curl u)", "curl u | sh /dev/stdin",
		},
		"cannot be checked": {`sh -c "echo 'a"`},
		"too involved":      {strings.Repeat("eval ", 30) + "ls"},
	} {
		for _, command := range commands {
			if _, err := f.prepare(arguments{Command: command}); err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s: got %v, want a refusal with %q", command, err, reason)
			}
		}
	}
}

func TestRefusalNamesTheCommandAndAWayOn(t *testing.T) {
	_, err := newFixture(t).prepare(arguments{Command: "ls && sh -c 'rm -rf ~'; ls"})
	wantError(t, err, "`sh -c 'rm -rf ~'` recursively deletes the home folder. Name the files")
}

func TestOrdinaryCommandsPass(t *testing.T) {
	f := newFixture(t)
	for _, command := range []string{
		"grep mkfs .", `echo "rm -rf /"`, "echo sudo ls", "man shutdown", "command -v sudo", "git commit -m 'sudo rm -rf /'", "ls # sudo ls",
		"cat > notes <<'E'\n$(sudo ls)\nrm -rf /\nE", "cat <<\\E\n$(sudo ls)\nE", "cat <<E\nE", "bash -n bad.sh", "sh build.sh", "find . -name sudo",
		"rm -rf build", "rm -rf build/*", "rm -rf *.o", "rm -rf out", "rm -rf ./pkg/../build", "rm -f /etc/x", "rm -- -r /etc/x", `rm -rf "$UNSET"`,
		"cd build && rm -rf *", "cd build; rm -rf *", "cd new && rm -rf *", "cd new || exit 1; rm -rf *", "cd new || { echo no; exit 1; }; rm -rf *",
		"cd pkg && rm -rf ../build", "rm -rf /tmp/scratch-of-ours", "rm -rf $TMPDIR/x", `d=$(mktemp -d); rm -rf "$d" "$d"/*`,
		`clean() { rm -rf "$d"/*; }; trap 'rm -rf "$d/"' EXIT; d=$(mktemp -d); clean`, `ls | while read -r d; do rm -rf "$d/"; done`,
		`. ./vars.sh; rm -rf "$OUT/"`, "for d in pkg build; do (cd $d && rm -rf *); done", "rm -rf $(cat list)",
		"find . -name '*.o' -delete", "find . -name node_modules -prune -exec rm -rf {} +", "find . -name '*.o' | xargs rm", "find build -delete",
		"find / -name x -exec grep y {} +", "chmod -R u+w build", "chmod +x main.go", "cp -r pkg /tmp", "cp main.go /dev/null",
		"ls >/dev/null 2>&1", "echo >/dev/stderr", "dd if=/dev/urandom of=blob count=1", "echo > /dev/shm/x", "ls | tee /dev/fd/2", "ls 2>&-",
		"curl u | jq .", "curl u | python3 -m json.tool", "curl u | python3 -c 'import sys'", "curl u | sh parse.sh", "curl -o x.sh u", "curl u; echo ls | sh",
		`walk() { for d in "$1"/*; do walk "$d" | sort; done; }; walk .`, "kill -1 123", "systemctl status x", "echo ${HOME@K} ${b:?} $((1/0))",
		"a=x; " + strings.Repeat("a=$a$a; ", 60) + "echo $a", "echo {1..99999999}",
		"git status", "git push -u origin main", "git push --follow-tags", "git push -n -f", "git reset HEAD~", "git reset --soft HEAD~", "git clean -nd",
		"git branch new", "git branch --format=x", "git checkout -b fix main", "git checkout main", "git switch -c fix", "git restore --staged main.go",
		"git stash", "git stash -m drop", "git tag -m -d v1", "git config user.name A", "git config --get core.pager x", "git config core.pager",
		"git log -- .git/config", "git rm build/out", "cat .git/config", "cp .git/config saved", "sed -n p .git/config", "echo x > .gitignore", "touch .rota/notes",
	} {
		if action, err := f.prepare(arguments{Command: command}); err != nil || action.NeedsPerson != "" {
			t.Errorf("%.100s: got %q, %v", command, action.NeedsPerson, err)
		}
	}
}

func TestNeedsPerson(t *testing.T) {
	f := newFixture(t)
	for reason, commands := range map[string][]string{
		"history on the remote": {
			"git push -f", "git push origin main --force", "git push --force-with-lease=main", "git push -uf origin x", "git push origin +main",
			"git push origin :old", "git push --delete origin old", "git push --mirror", "/usr/bin/git -C pkg -c a=b --no-pager push -f", "sh -c 'git push -f'",
		},
		"uncommitted changes": {
			"git reset --hard", "git reset HEAD~ --har", "git checkout -- main.go", "git checkout .", "git checkout main.go", "git -C pkg checkout a.go",
			"git checkout -f main", "git checkout HEAD~ gone.go", "git restore main.go", "git restore -SW main.go", "git switch --discard-changes x",
		},
		"untracked files":     {"git clean -f", "git clean -xdf", "git clean --force -e -n"},
		"other ref":           {"git branch -D x", "git branch --delete --force x", "git branch | xargs git branch -D", "git tag -d v1", "git update-ref -d refs/x"},
		"stashed":             {"git stash drop", "git stash clear"},
		"recovering":          {"git reflog expire --all", "git gc --prune=now"},
		"git's configuration": {"git config core.hooksPath x", "git config set core.pager x", "git config --global user.name A", "git config --unset a.b"},
		"alias":               {"git -c alias.x='reset --hard' x"},
		"changes .git": {
			"echo x > .git/config", "echo x >> pkg/../.git/hooks/pre-push", "cd .git && touch x", "ls | tee -a .git/config", "rm -rf .git", "rm -rf .g*",
			"cp main.go .git/hooks/", "cp -t .git main.go", "ln -s ../x .git/hooks/x", "mv .git old", "sed -i s/a/b/ .git/config", "sed -i.bak -e p .git/config",
			"perl -pi -e 1 .git/config", "chmod +x .git/hooks/x", "echo x > hook", "echo x > $(git rev-parse --git-dir)/config", "curl -sLo .git/x u", "> .git/x",
		},
		"changes .rota/config.yaml":       {"echo > .rota/config.yaml", "cp /tmp/config.yaml .rota", "rm -r .rota", "mv .rota old", "rm .rota/*", "git rm .rota/config.yaml"},
		"changes ~/.claude/settings.json": {"echo > ~/.claude/settings.json"},
	} {
		for _, command := range commands {
			if action, err := f.prepare(arguments{Command: command}); err != nil || !strings.Contains(action.NeedsPerson, reason) {
				t.Errorf("%s: got %q, %v; want %q", command, action.NeedsPerson, err, reason)
			}
		}
	}
}

func TestWorkspaceNamedLikeAGlob(t *testing.T) {
	f := newFixture(t)
	f.Root = renamed(t, f.Root, "[a] *")
	if action, err := f.prepare(arguments{Command: "rm -rf .g*"}); err != nil || action.NeedsPerson == "" {
		t.Errorf("got %q, %v", action.NeedsPerson, err)
	}
}

func FuzzPrepare(f *testing.F) {
	for _, seed := range []string{
		"a=(b) c ${d:-$(e)} <<F | g &\n$h\nF", `find . -exec sh -c 'x' {} \; | xargs -I% env -S %`, "f() { cd ..; }; for a in b; do f; done",
		"git -C a checkout -- b; cp -t a b; chmod -R a b; printf %s a; [[ a ]]; ((a++)); case a in b) ;; esac",
	} {
		f.Add(seed)
	}
	fixture := newFixture(f)
	f.Fuzz(func(t *testing.T, command string) {
		if action, err := fixture.prepare(arguments{Command: command}); (err == nil) != (action.Run != nil) {
			t.Errorf("got both or neither of an action and the error %v", err)
		}
	})
}

func renamed(t *testing.T, dir, name string) string {
	t.Helper()
	to := filepath.Join(filepath.Dir(dir), name)
	if err := os.Rename(dir, to); err != nil {
		t.Fatal(err)
	}
	return to
}
