// Blocks in a method, and in a lambda that the standard library calls.
#include "plant.h"

#include <functional>
#include <string>
#include <thread>

namespace shop {
template <typename Price> struct Cart {
  NOINLINE std::string total(Price discount) const {
    SPIN() {}
    return std::to_string(discount);
  }
};

NOINLINE void check_out() {
  puts(Cart<int>().total(getpid()).c_str());
}

std::function<void(int)> handler;

NOINLINE void install() {
  handler = [](int ms) { TELL_PLACE(), std::this_thread::sleep_for(std::chrono::milliseconds(ms)); };
}

NOINLINE void notify() {
  handler(BLOCK_MS);
  KEEP_FRAME();
}
} // namespace shop

int main() {
  dispatch(shop::check_out);
  shop::install();
  dispatch(shop::notify);
}
