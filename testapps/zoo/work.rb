# Everyday work: files, threads, a timeout, children, a loopback server and a signal.
require "digest/sha2" # loading it on demand is not thread-safe
require "socket"
require "timeout"

def crunch(text) = 10_000.times.reduce(text) { |last, _| Digest::SHA256.hexdigest(last) }

$stdout.sync = true
File.write("data.txt", %w[a b c].map { |seed| Thread.new { crunch(seed) } }.map(&:value).join * 5000)
puts `cksum data.txt`
puts Process.wait2(fork { exit!(crunch("child").count("a")) })[1].exitstatus
begin
  Timeout.timeout(0.02) { sleep }
rescue Timeout::Error => error
  puts error.class
end

server = TCPServer.new("127.0.0.1", 0)
client = Thread.new do
  3.times.map { TCPSocket.open("127.0.0.1", server.addr[1]) { |it| IO.copy_stream("data.txt", it); it.close_write; it.read } }
end
3.times do
  IO.select([server])
  server.accept.then { |it| it.write(crunch(it.read)); it.close }
end
puts client.value

signals = Queue.new
trap("USR1") { signals << "done" }
Process.kill("USR1", Process.pid)
warn signals.pop
