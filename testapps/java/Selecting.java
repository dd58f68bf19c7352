import java.nio.channels.Selector;

/** A NIO selector loop that sleeps, once, for as many milliseconds as its argument says. */
public class Selecting {
  public static void main(String[] arguments) throws Exception {
    long blockMs = Long.parseLong(arguments[0]);
    long tookNs = 0;
    // The first call of each links it, which is no part of the block.
    Thread.sleep(1);
    System.nanoTime();
    try (Selector selector = Selector.open()) {
      for (int tick = 0; tick < 40; tick++) {
        selector.select(5);
        if (tick == 20 && blockMs > 0) {
          long startedNs = System.nanoTime();
          Thread.sleep(blockMs);
          tookNs = System.nanoTime() - startedNs;
        }
      }
    }
    if (tookNs > 0) {
      System.out.println("truth {\"ms\": " + tookNs / 1e6 + "}");
    }
  }
}
