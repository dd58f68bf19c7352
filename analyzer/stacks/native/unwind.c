// libunwind finds the rule for a pc, and applies it. unw_step is not used: without a table it guesses, and its cache
// is by absolute address, where ours is by binary and so holds across processes and reloads.
#include "stacks/native/unwind.h"

#include "common/arch.h"
#include "stacks/native/guard.h"

#include <errno.h>
#include <libunwind.h>
#include <string.h>
#include <unistd.h>

// Exported for remote unwinders, but in no header.
#define dwarf_search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int dwarf_search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int, void *);

// As it starts, libunwind tries mincore, for which systemd's @system-service kills. It needs the call only to unwind
// its own process, so it gets this in place of libc's.
int refuse_mincore(void) __asm__("mincore");
int refuse_mincore(void) {
  errno = ENOSYS;
  return -1;
}

// libunwind sees the binary at these addresses, which no process has.
static const Span binary_view = {1ULL << 62, 1ULL << 48};

enum {
  MAX_RULES = 4096,
  WINDOW_SIZE = 1024,
  MAX_READS = 1 << 20, // for one step: an expression in a table can loop
};

typedef struct {
  Span function;
  bool is_signal_frame;
  void *state; // libunwind's; NULL when no table covers the pc
} Rule;

typedef struct {
  Binary *binary;
  uint64_t address;
  Capture *capture;
  Registers *registers;
  unsigned reads;
  Span window; // the addresses that were last read from the file
  uint8_t *window_bytes;
  Rule *rule;
  UnwindResult result;
} Unwinding;

// The form of .eh_frame_hdr that every linker writes.
typedef struct {
  uint8_t version_and_encodings[4];
  int32_t frames;
  uint32_t entry_count;
} TableHeader;
static const uint8_t usual_encodings[] = {1, 0x1b, 0x03, 0x3b};

// What the file lacks reads as zero: libunwind follows pointers to personality routines, and reads whole words.
static unw_word_t read_binary(Unwinding *unwinding, uint64_t address) {
  Span *window = &unwinding->window;
  if (!span_holds(*window, address) || !span_holds(*window, address + sizeof(unw_word_t) - 1)) {
    Span place = binary_locate(unwinding->binary, address);
    ssize_t size = pread(unwinding->binary->fd, unwinding->window_bytes, MIN(place.size, WINDOW_SIZE), place.address);
    *window = (Span){address, MAX(size, 0)};
  }
  unw_word_t word = 0;
  memcpy(&word, unwinding->window_bytes + (address - window->address), MIN(window->size, sizeof word));
  return word;
}

static int access_memory(G_GNUC_UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *context) {
  Unwinding *unwinding = context;
  if (write || ++unwinding->reads > MAX_READS)
    return -UNW_EINVAL;
  if (span_holds(binary_view, address)) {
    *value = read_binary(unwinding, address - binary_view.address);
    return 0;
  }
  return unwinding->capture && capture_read(unwinding->capture, address, value, sizeof *value) ? 0 : -UNW_EINVAL;
}

static int access_register(G_GNUC_UNUSED unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                           void *context) {
  const Unwinding *unwinding = context;
  if (write || number < 0 || number >= REGISTER_COUNT || !(unwinding->registers->known >> number & 1))
    return -UNW_EBADREG;
  *value = number == REGISTER_PC ? binary_view.address + unwinding->address : unwinding->registers->values[number];
  return 0;
}

static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *procedure, int needs_rules,
                          void *context) {
  const Binary *binary = ((Unwinding *)context)->binary;
  TableHeader header;
  if (!binary->unwind_header || !binary_read(binary, binary->unwind_header, &header, sizeof header) ||
      memcmp(header.version_and_encodings, usual_encodings, sizeof usual_encodings) != 0)
    return -UNW_ENOINFO;
  unw_word_t base = binary_view.address + binary->unwind_header;
  unw_dyn_info_t table = {
      .start_ip = binary_view.address,
      .end_ip = binary_view.address + binary_view.size,
      .format = UNW_INFO_FORMAT_REMOTE_TABLE,
      .u.rti = {.segbase = base, .table_data = base + sizeof header, .table_len = header.entry_count},
  };
  return dwarf_search_unwind_table(space, pc, &table, procedure, needs_rules, context);
}

static int find_no_dynamic_info(G_GNUC_UNUSED unw_addr_space_t space, G_GNUC_UNUSED unw_word_t *list,
                                G_GNUC_UNUSED void *context) {
  return -UNW_ENOINFO;
}

static void *create_address_space(G_GNUC_UNUSED void *unused) {
  unw_accessors_t accessors = {.find_proc_info = find_procedure,
                               .get_dyn_info_list_addr = find_no_dynamic_info,
                               .access_mem = access_memory,
                               .access_reg = access_register};
  return unw_create_addr_space(&accessors, 0);
}

static bool start_cursor(unw_cursor_t *cursor, Unwinding *unwinding) {
  static GOnce space = G_ONCE_INIT;
  return unw_init_remote(cursor, g_once(&space, create_address_space, NULL), unwinding) == 0;
}

// Is given each row of the function's table in turn.
static int take_row(void *context, void *state, size_t size, unw_word_t start, unw_word_t end) {
  Unwinding *unwinding = context;
  Rule *rule = unwinding->rule;
  Span row = {start - binary_view.address, end - start};
  if (!rule->function.address)
    rule->function.address = row.address;
  rule->function.size = row.address + row.size - rule->function.address;
  if (!rule->state && span_holds(row, unwinding->address))
    rule->state = g_memdup2(state, size);
  return 0;
}

static void find_rule(void *context) {
  Unwinding *unwinding = context;
  unw_cursor_t cursor;
  if (start_cursor(&cursor, unwinding) && unw_reg_states_iterate(&cursor, take_row, unwinding) >= 0)
    unwinding->rule->is_signal_frame = unw_is_signal_frame(&cursor) > 0;
}

static void apply_rule(void *context) {
  Unwinding *unwinding = context;
  unw_cursor_t cursor;
  int status = start_cursor(&cursor, unwinding) ? unw_apply_reg_state(&cursor, unwinding->rule->state) : -1;
  if (status <= 0) {
    unwinding->result = status == 0 ? UNWIND_ROOT : UNWIND_STUCK;
    return;
  }
  bool interrupted = unwinding->rule->is_signal_frame;
  uint64_t kept = interrupted ? UINT64_MAX : CALLEE_SAVED_REGISTERS | 1 << REGISTER_SP | 1 << REGISTER_PC;
  Registers caller = {0};
  for (int number = 0; number < REGISTER_COUNT; number++)
    if ((kept >> number & 1) && unw_get_reg(&cursor, number, &caller.values[number]) == 0)
      caller.known |= 1ULL << number;
  *unwinding->registers = caller;
  unwinding->result = interrupted ? UNWIND_INTERRUPTED : UNWIND_CALLER;
}

static void rule_free(void *rule) {
  g_free(((Rule *)rule)->state);
  g_free(rule);
}

static GHashTable *rules_of(Binary *binary) {
  Notes *notes = &binary->notes[NOTES_UNWINDING];
  if (!notes->data)
    *notes = (Notes){g_hash_table_new_full(NULL, NULL, NULL, rule_free), (GDestroyNotify)g_hash_table_unref};
  return notes->data;
}

// Guards the rules of every binary. Never held during slow work.
G_LOCK_DEFINE_STATIC(rules);

static void load_rule(Unwinding *unwinding) {
  GHashTable *rules = rules_of(unwinding->binary);
  unwinding->rule = g_hash_table_lookup(rules, (void *)unwinding->address);
  if (unwinding->rule)
    return;
  if (g_hash_table_size(rules) == MAX_RULES)
    g_hash_table_remove_all(rules);
  unwinding->rule = g_new0(Rule, 1);
  g_hash_table_insert(rules, (void *)unwinding->address, unwinding->rule);
  guard_run(find_rule, unwinding);
}

UnwindStep unwind_step(Binary *binary, uint64_t address, Capture *capture, Registers *registers) {
  uint8_t window[WINDOW_SIZE];
  Unwinding unwinding = {binary, address, capture, registers, .window_bytes = window, .result = UNWIND_STUCK};
  G_LOCK(rules);
  load_rule(&unwinding);
  if (unwinding.rule->state)
    guard_run(apply_rule, &unwinding);
  UnwindStep step = {unwinding.result, unwinding.rule->function.address};
  G_UNLOCK(rules);
  return step;
}

Span unwind_function_at(Binary *binary, uint64_t address) {
  uint8_t window[WINDOW_SIZE];
  Registers registers = {.known = 1 << REGISTER_PC | 1 << REGISTER_SP};
  Unwinding unwinding = {binary, address, .registers = &registers, .window_bytes = window};
  G_LOCK(rules);
  load_rule(&unwinding);
  Span function = unwinding.rule->function;
  G_UNLOCK(rules);
  return function;
}
