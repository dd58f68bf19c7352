#include "preload/clock.h"

#include <string.h>

#include "common/system.h"
#include "common/text.h"

static const uint64_t CALIBRATION_NS = 10 * NS_PER_MS;
static const uint64_t TIE_NS = NS_PER_MS;
// A reading of the real clock that took longer was interrupted, and ties nothing.
static const uint64_t LONGEST_READING_CYCLES = 2000;

// The kernel keeps time by the counter only where it is steady and the same on every core.
static bool kernel_trusts_counter(void) {
  static _Atomic enum { UNASKED, YES, NO } answer;
  if (answer == UNASKED) {
    char source[16];
    text_read_file(source, sizeof source, "/sys/devices/system/clocksource/clocksource0/current_clocksource");
    answer = strcmp(source, CYCLE_CLOCKSOURCE "\n") != 0 ? NO : YES;
  }
  return answer == YES;
}

static void calibrate(Clock *clock, uint64_t cycles, uint64_t now_ns) {
  if (!clock->first_ns || cycles <= clock->first_cycles) {
    clock->first_cycles = cycles;
    clock->first_ns = now_ns;
  } else if (now_ns - clock->first_ns >= CALIBRATION_NS) {
    double ratio = (double)(now_ns - clock->first_ns) / (double)(cycles - clock->first_cycles);
    clock->ns_per_cycle = (uint64_t)(ratio * 0x1p32);
  }
}

uint64_t clock_tie(Clock *clock) {
  if (!kernel_trusts_counter())
    return monotonic_ns();
  clock->valid_cycles = 0;
  uint64_t before = cycle_counter();
  uint64_t now_ns = monotonic_ns();
  uint64_t cycles = cycle_counter();
  if (cycles - before > LONGEST_READING_CYCLES)
    return now_ns;
  if (!clock->ns_per_cycle)
    calibrate(clock, cycles, now_ns);
  if (clock->ns_per_cycle) {
    clock->tied_cycles = cycles;
    clock->tied_ns = now_ns;
    atomic_signal_fence(memory_order_seq_cst);
    clock->valid_cycles = (TIE_NS << 32) / clock->ns_per_cycle;
  }
  return now_ns;
}

uint64_t clock_runqueue_ns(void) {
  char text[80];
  text_read_file(text, sizeof text, "/proc/thread-self/schedstat");
  uint64_t runqueue_ns = 0;
  const char *space = strchr(text, ' ');
  for (const char *digit = space ? space + 1 : ""; *digit >= '0' && *digit <= '9'; digit++)
    runqueue_ns = runqueue_ns * 10 + (uint64_t)(*digit - '0');
  return runqueue_ns;
}
