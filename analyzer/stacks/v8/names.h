// The names that the reader gives to frames that have none of their own, and what else decode tells describe.
#pragma once

#define V8_ANONYMOUS "(anonymous)"
#define V8_TOP_LEVEL "(top level)"
#define V8_MICROTASKS "(microtasks)"
#define V8_REGEXP "(regular expression)"
#define V8_WASM "(WebAssembly)"

// Bits of RuntimeStack.notes.
enum {
  V8_NOTE_GC = 1 << 0,
  V8_NOTE_ATOMICS_WAIT = 1 << 1,
  V8_NOTE_EXIT_EVENT = 1 << 2,  // the outermost function was called with 'exit'
  V8_NOTE_NEAR_UV_RUN = 1 << 3, // too near it for the large frame of libuv's poll to lie between
  V8_NOTE_RESUMED = 1 << 4,     // the microtask goes on after an await, of anything but an import
  V8_NOTE_TESTING = 1 << 5,     // the process has shown the code of a test or of a test runner
};
