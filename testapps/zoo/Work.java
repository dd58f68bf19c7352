import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/** Everyday work: files, threads, a timer, a child, a loopback server and a signal. */
public class Work {
  static long crunch() {
    return IntStream.range(0, 300_000).parallel().mapToObj(Integer::toString).mapToLong(String::hashCode).sum();
  }

  public static void main(String[] arguments) throws Exception {
    var timer = Executors.newSingleThreadScheduledExecutor();
    long sum = timer.schedule(Work::crunch, 20, TimeUnit.MILLISECONDS).get();
    Files.writeString(Path.of("data.txt"), (sum + "\n").repeat(100_000));
    System.out.println(new ProcessBuilder("sh", "-c", "cksum data.txt; exit 3").inheritIO().start().waitFor());

    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/", exchange -> {
      byte[] answer = (exchange.getRequestBody().readAllBytes().length + " " + crunch()).getBytes();
      exchange.sendResponseHeaders(200, answer.length);
      exchange.getResponseBody().write(answer);
      exchange.close();
    });
    server.start();
    var request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + server.getAddress().getPort()))
        .POST(HttpRequest.BodyPublishers.ofFile(Path.of("data.txt"))).build();
    var client = HttpClient.newHttpClient();
    for (int i = 0; i < 3; i++) {
      System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
    }

    Runtime.getRuntime().addShutdownHook(new Thread(() -> System.err.println("done")));
    new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start();
    new CountDownLatch(1).await();
  }
}
