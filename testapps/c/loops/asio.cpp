// THREADS threads run one io_context. Steps are posted from outside, so any of them may get one.
#include <asio.hpp>
#include <cstdlib>
#include <future>
#include <thread>
#include <vector>

#include "../planted.h"

int main(int argc, char **argv) {
  planted_prepare(argc, argv);
  asio::io_context context;
  asio::steady_timer far_off(context, std::chrono::hours(1));
  far_off.async_wait([](const asio::error_code &) {});
  std::thread ticker([&] {
    for (bool goes_on = true; goes_on;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(TICK_MS));
      std::promise<bool> ticked;
      asio::post(context, [&] { ticked.set_value(planted_tick()); });
      goes_on = ticked.get_future().get();
    }
    context.stop();
  });
  const char *count = std::getenv("THREADS");
  std::vector<std::thread> others(count ? std::strtoul(count, nullptr, 10) - 1 : 0);
  for (std::thread &other : others)
    other = std::thread([&] { context.run(); });
  context.run();
  for (std::thread &other : others)
    other.join();
  ticker.join();
}
