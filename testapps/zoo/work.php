<?php
// Everyday work: files, children, a sleep, a loopback server and a signal.
function crunch(string $text): string
{
    for ($i = 0; $i < 20000; $i++) {
        $text = hash('sha256', $text);
    }
    return $text;
}

file_put_contents('data.txt', str_repeat(crunch(''), 20000));
echo shell_exec('cksum data.txt');
echo proc_close(proc_open(['sh', '-c', 'cp data.txt copy.txt; exit 3'], [], $pipes)), "\n";
usleep(20000);

$server = stream_socket_server('tcp://127.0.0.1:0');
if (!pcntl_fork()) {
    foreach (range(1, 3) as $number) {
        $socket = stream_socket_client('tcp://' . stream_socket_get_name($server, false));
        fwrite($socket, file_get_contents('copy.txt') . "$number\n");
        echo fgets($socket);
    }
    exit(4);
}
foreach (range(1, 3) as $number) {
    [$readable, $none] = [[$server], null];
    stream_select($readable, $none, $none, null);
    $socket = stream_socket_accept($server);
    fwrite($socket, crunch(fgets($socket)) . "\n");
}
pcntl_wait($status);
echo pcntl_wexitstatus($status), "\n";

pcntl_signal(SIGUSR1, fn () => fwrite(STDERR, "done\n"));
posix_kill(getmypid(), SIGUSR1);
pcntl_signal_dispatch();
