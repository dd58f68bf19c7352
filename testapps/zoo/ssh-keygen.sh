#!/bin/sh
# Makes a key, signs with it, directly and through an agent, and verifies. Keys are random, so they stay in HOME.
set -eu
key=$HOME/key
seq 100000 >data.txt
ssh-keygen -q -t ed25519 -N secret -a 4 -C test -f "$key"
ssh-keygen -p -P secret -N '' -f "$key"
ssh-keygen -l -f "$key" | cut -d ' ' -f 1,3-
echo "test $(cat "$key.pub")" >"$HOME/signers"
ssh-keygen -q -Y sign -n file -f "$key" <data.txt >"$HOME/direct"
# shellcheck disable=SC2016 # the inner shell expands it
ssh-agent sh -c 'ssh-add -q "$0" && rm "$0" && ssh-keygen -q -Y sign -n file -f "$0.pub"' "$key" <data.txt >"$HOME/agent"
cmp "$HOME/direct" "$HOME/agent"
ssh-keygen -Y verify -n file -I test -f "$HOME/signers" -s "$HOME/agent" <data.txt | cut -d ' ' -f 1-7
echo changed | ssh-keygen -Y verify -n file -I test -f "$HOME/signers" -s "$HOME/agent" || echo "refused: $?"
echo "done" >&2
