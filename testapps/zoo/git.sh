#!/bin/sh
# Commits, merges, packs with threads, and clones and pushes through git's own child processes and a hook.
set -eu
export GIT_AUTHOR_NAME=A GIT_AUTHOR_EMAIL=a@example.org GIT_AUTHOR_DATE='1700000000 +0000'
export GIT_COMMITTER_NAME=A GIT_COMMITTER_EMAIL=a@example.org GIT_COMMITTER_DATE='1700000000 +0000'
git init -q -b main --bare "$HOME/origin"
printf '#!/bin/sh\ncat\n' >"$HOME/origin/hooks/post-receive"
chmod +x "$HOME/origin/hooks/post-receive"
git init -q -b main --separate-git-dir "$HOME/own" .
for number in 1 2 3; do
  seq "$number" 30000 >"file$number"
  git add . && git commit -qm "Add $number"
done
git switch -qc side HEAD~1
sed -i s/77/seventy/ file1
git commit -qam "Spell"
git switch -q main
git merge -q --no-edit side
git push -q "file://$HOME/origin" main
git -C "$HOME/origin" repack -adq --threads=2
git clone -q "file://$HOME/origin" "$HOME/clone"
git -C "$HOME/clone" fsck --no-progress
git -C "$HOME/clone" log --stat
git grep --threads 2 -c seventy
echo "done" >&2
