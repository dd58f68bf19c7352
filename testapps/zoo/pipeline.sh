#!/bin/bash
# Pipes, a broken pipe, a FIFO, background jobs, a timeout, a trap and an emptied environment.
set -u
seq 200000 | sed 's/1/one/' | sort --parallel=2 | tee sorted.txt | gzip -n | gunzip | awk '{ n += length } END { print n }'
yes | head -n 3
echo "${PIPESTATUS[*]}"
mkfifo "$HOME/fifo"
split -n l/4 sorted.txt part-
tar -c --mtime=@0 --sort=name part-* >"$HOME/fifo" &
cksum <"$HOME/fifo"
wait $!
find . -name 'part-*' -print0 | xargs -0 -P 2 -n 1 cksum | sort
diff <(head -n 2 part-aa) <(head -n 3 sorted.txt)
timeout 0.05 sleep 60
echo "timeout: $?"
env -i ONLY=this env
ls /proc/self/fd
./absent
trap 'echo "done" >&2; exit 3' USR1
kill -USR1 $$
