# Everyday work: files, threads, an alarm, children and a loopback server.
use strict;
use warnings;
use threads;
use Digest::SHA qw(sha256_hex);
use IO::Select;
use IO::Socket::INET;
use Time::HiRes qw(alarm sleep);

sub crunch { my ($text) = @_; $text = sha256_hex($text) for 1 .. 20_000; return $text }

$| = 1;
my $data = join('', map { $_->join } map { threads->create(\&crunch, $_) } 1 .. 3) x 5000;
open my $file, '>', 'data.txt' or die $!;
print $file $data;
close $file;
print `cksum data.txt`;
eval { local $SIG{ALRM} = sub { die "alarm\n" }; alarm 0.02; sleep 60 };
print $@;

my $server = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 5) or die $!;
my $child = fork // die $!;
if (!$child) {
    for (1 .. 3) {
        my $socket = IO::Socket::INET->new('127.0.0.1:' . $server->sockport) or die $!;
        print $socket "$data$_\n";
        print scalar <$socket>;
    }
    exit 3;
}
for (1 .. 3) {
    IO::Select->new($server)->can_read;
    my $socket = $server->accept or die $!;
    print $socket crunch(scalar <$socket>), "\n";
}
waitpid $child, 0;
print $? >> 8, "\n";
warn "done\n";
