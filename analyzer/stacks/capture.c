#include "stacks/capture.h"

#include "common/arch.h"
#include "recording/order.h"
#include "stacks/native/target_parts.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

enum {
  MAX_STACK_COPY = 1 << 20,
  // Further than this below its top, sp is on another stack, whose end is not known.
  MAX_STACK_DEPTH = 16 << 20,
  OTHER_STACK_COPY = 64 << 10,
  MAX_FETCH_SIZE = 16 << 20,
  CACHE_PAGE_SIZE = 4096,
  MAX_CACHED_PAGES = 256,
};

typedef struct {
  Span span;
  uint8_t *bytes;
} Piece;

struct CaptureMemory {
  Piece stack;        // with the red zone, where an epilogue's saved registers still lie
  GArray *pieces;     // of Piece, those that were fetched
  bool is_sorted;     // the pieces are, and none overlaps another
  GPtrArray *buffers; // which hold their bytes
  GHashTable *pages;  // address -> what the live process had there, or NULL where it cannot be read
  bool is_renewed;
};

static Capture *capture_with_stack(Target *target, const Registers *registers, const RuntimeHints *hints, Piece stack) {
  Capture *capture = g_new0(Capture, 1);
  capture->target = target_ref(target);
  capture->registers = *registers;
  if (hints)
    capture->hints = *hints;
  uint64_t sp = registers->values[REGISTER_SP];
  capture->stack = (Span){sp, stack.span.address + stack.span.size - sp};
  capture->memory = g_new0(struct CaptureMemory, 1);
  capture->memory->stack = stack;
  return capture;
}

static size_t stack_copy_size(uint64_t sp, uint64_t stack_top) {
  if (!stack_top)
    return MAX_STACK_COPY;
  return stack_top > sp && stack_top - sp <= MAX_STACK_DEPTH ? MIN(stack_top - sp, MAX_STACK_COPY) : OTHER_STACK_COPY;
}

// Reads as much of the piece as is mapped.
static ssize_t read_piece(Target *target, Piece piece) {
  return process_read(target_process(target), &(struct iovec){piece.bytes, piece.span.size},
                      &(struct iovec){(void *)piece.span.address, piece.span.size}, 1);
}

Capture *capture_new(Target *target, const Registers *registers, uint64_t stack_top, const RuntimeHints *hints) {
  uint64_t sp = registers->values[REGISTER_SP];
  size_t size = stack_copy_size(sp, stack_top);
  Piece stack = {{sp - RED_ZONE_SIZE, size + RED_ZONE_SIZE}, g_malloc(size + RED_ZONE_SIZE)};
  ssize_t copied = read_piece(target, stack);
  if (copied < 0 && errno == EFAULT) {
    stack.span = (Span){sp, size};
    copied = read_piece(target, stack);
  }
  if (copied <= (ssize_t)(sp - stack.span.address)) {
    int reason = copied < 0 ? errno : EFAULT;
    g_free(stack.bytes);
    errno = reason;
    return NULL;
  }
  stack.span.size = copied;
  return capture_with_stack(target, registers, hints, stack);
}

Capture *page_cache_new(Target *target) {
  return capture_with_stack(target, &(Registers){0}, NULL, (Piece){0});
}

void capture_free(Capture *capture) {
  if (!capture)
    return;
  struct CaptureMemory *memory = capture->memory;
  if (capture->kept)
    capture->free_kept(capture->kept);
  g_free(memory->stack.bytes);
  g_clear_pointer(&memory->pieces, g_array_unref);
  g_clear_pointer(&memory->buffers, g_ptr_array_unref);
  g_clear_pointer(&memory->pages, g_hash_table_unref);
  g_free(memory);
  target_unref(capture->target);
  g_free(capture);
}

// Returns how many spans are dealt with: those up to and including the first that cannot be read.
static size_t fetch_some(Capture *capture, const struct iovec *local, const struct iovec *remote, size_t count) {
  count = MIN(count, IOV_MAX);
  ssize_t copied = process_read(target_process(capture->target), local, remote, count);
  if (copied < 0)
    return errno == EFAULT ? 1 : count;
  size_t done = 0;
  for (; done < count && local[done].iov_len <= (size_t)copied; done++) {
    Piece piece = {{(uint64_t)remote[done].iov_base, remote[done].iov_len}, local[done].iov_base};
    g_array_append_val(capture->memory->pieces, piece);
    capture->memory->is_sorted = false;
    copied -= (ssize_t)local[done].iov_len;
  }
  return MIN(done + 1, count);
}

void capture_fetch(Capture *capture, const Span *spans, size_t count) {
  struct CaptureMemory *memory = capture->memory;
  if (!memory->pieces) {
    memory->pieces = g_array_new(false, false, sizeof(Piece));
    memory->buffers = g_ptr_array_new_with_free_func(g_free);
  }
  g_autofree struct iovec *remote = g_new(struct iovec, count);
  g_autofree struct iovec *local = g_new(struct iovec, count);
  size_t wanted = 0;
  size_t total = 0;
  for (size_t i = 0; i < count; i++) {
    if (spans[i].size && spans[i].size <= MAX_FETCH_SIZE - total) {
      remote[wanted++] = (struct iovec){(void *)spans[i].address, spans[i].size};
      total += spans[i].size;
    }
  }
  uint8_t *bytes = g_malloc(total);
  g_ptr_array_add(memory->buffers, bytes);
  for (size_t i = 0; i < wanted; bytes += remote[i++].iov_len)
    local[i] = (struct iovec){bytes, remote[i].iov_len};
  for (size_t done = 0; done < wanted;)
    done += fetch_some(capture, local + done, remote + done, wanted - done);
}

static const uint8_t *live_page(Capture *capture, uint64_t address) {
  struct CaptureMemory *memory = capture->memory;
  if (!memory->pages)
    memory->pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  void *key = (void *)(address / CACHE_PAGE_SIZE);
  void *page;
  if (g_hash_table_lookup_extended(memory->pages, key, NULL, &page))
    return page;
  if (g_hash_table_size(memory->pages) == MAX_CACHED_PAGES)
    g_hash_table_remove_all(memory->pages);
  page = g_malloc(CACHE_PAGE_SIZE);
  if (!target_read(capture->target, address, page, CACHE_PAGE_SIZE))
    g_clear_pointer(&page, g_free);
  g_hash_table_insert(memory->pages, key, page);
  return page;
}

bool capture_renew(Capture *capture) {
  struct CaptureMemory *memory = capture->memory;
  if (memory->is_renewed || !memory->pages)
    return false;
  g_hash_table_remove_all(memory->pages);
  return memory->is_renewed = true;
}

static int compare_addresses(const void *left, const void *right) {
  return ORDER(((const Piece *)left)->span.address, ((const Piece *)right)->span.address);
}

static uint64_t piece_end(Piece piece) {
  return piece.span.address + piece.span.size;
}

// Of pieces that overlap, the lower one keeps the bytes that they share.
static void sort_pieces(GArray *pieces) {
  g_array_sort(pieces, compare_addresses);
  guint kept = 0;
  uint64_t covered_end = 0;
  for (guint i = 0; i < pieces->len; i++) {
    Piece piece = g_array_index(pieces, Piece, i);
    if (piece_end(piece) <= covered_end)
      continue;
    uint64_t start = MAX(piece.span.address, covered_end);
    covered_end = piece_end(piece);
    g_array_index(pieces, Piece, kept++) =
        (Piece){{start, covered_end - start}, piece.bytes + (start - piece.span.address)};
  }
  g_array_set_size(pieces, kept);
}

// The fetched piece that holds the address, or else the next one above it, or NULL.
static const Piece *fetched_from(struct CaptureMemory *memory, uint64_t address) {
  GArray *pieces = memory->pieces;
  if (!pieces)
    return NULL;
  if (!memory->is_sorted)
    sort_pieces(pieces);
  memory->is_sorted = true;
  guint low = 0;
  for (guint high = pieces->len; low < high;) {
    guint middle = low + (high - low) / 2;
    if (piece_end(g_array_index(pieces, Piece, middle)) <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low < pieces->len ? &g_array_index(pieces, Piece, low) : NULL;
}

// The piece that holds the address, cut short where a copy begins; its bytes are NULL when it cannot be read.
static Piece piece_at(Capture *capture, uint64_t address) {
  struct CaptureMemory *memory = capture->memory;
  if (span_holds(memory->stack.span, address))
    return memory->stack;
  Span page = {address - address % CACHE_PAGE_SIZE, CACHE_PAGE_SIZE};
  const Piece *fetched = fetched_from(memory, address);
  if (fetched && span_holds(fetched->span, address))
    return *fetched;
  if (fetched)
    page.size = MIN(page.size, fetched->span.address - page.address);
  return (Piece){page, (uint8_t *)live_page(capture, page.address)};
}

bool capture_read(Capture *capture, uint64_t address, void *buffer, size_t size) {
  for (size_t done = 0; done < size;) {
    Piece piece = piece_at(capture, address + done);
    if (!piece.bytes)
      return false;
    uint64_t skipped = address + done - piece.span.address;
    size_t part = MIN(size - done, piece.span.size - skipped);
    memcpy((uint8_t *)buffer + done, piece.bytes + skipped, part);
    done += part;
  }
  return true;
}

uint64_t capture_word(Capture *capture, uint64_t address) {
  uint64_t word;
  return capture_read(capture, address, &word, sizeof word) ? word : 0;
}
