// Bounds what sampling costs a run: 40 samples a second, with 300 in hand, and pauses of 1% of the time. A
// stretch's first sample comes from an allowance of its own, 1,000 a second, so that every block can have a stack.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Returns the time at which a sample is allowed, and pays for it if that is now.
uint64_t budget_draw(bool is_first, uint64_t now_ns);

// Pauses grow long when the recorder has to wait for a core. Samples then thin out, to 25 a second at the least.
void budget_charge_pause(uint64_t pause_ns);
// The last sample needed no stack.
void budget_refund_repeat(void);
