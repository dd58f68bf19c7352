#include "stacks/cpython/bytecode.h"

// Where a path through the code starts.
typedef struct {
  int64_t index;
  int64_t height;
} Start;

typedef struct {
  const Bytecode *bytecode;
  int64_t wanted;
  GArray *starts;
  bool *visited; // for each code unit
} Search;

bool flow_is_call(Flow flow) {
  return flow == FLOW_CALL || flow == FLOW_PRECALL || flow == FLOW_WITH;
}

static void add_start(Search *search, int64_t index, int64_t height) {
  Start start = {index, height};
  g_array_append_val(search->starts, start);
}

// Six bits a byte, the highest first.
static uint32_t next_number(const GByteArray *table, guint *at) {
  enum { BITS = 6, MORE = 1 << BITS };
  uint32_t value = 0;
  for (uint8_t byte = MORE; byte & MORE && *at < table->len;) {
    byte = table->data[(*at)++];
    value = value << BITS | byte % MORE;
  }
  return value;
}

// An entry is a start, a length, a handler, and twice a height plus whether the instruction's index is pushed too.
static void add_handlers(Search *search) {
  const GByteArray *table = search->bytecode->exception_table;
  for (guint at = 0; table && at < table->len;) {
    next_number(table, &at);
    next_number(table, &at);
    uint32_t handler = next_number(table, &at);
    uint32_t height = next_number(table, &at);
    add_start(search, handler, (int64_t)(height >> 1) + (height & 1) + 1);
  }
}

static int64_t effect_of(const Instruction *instruction, uint32_t argument) {
  int64_t count = instruction->flow == FLOW_UNPACK ? (argument & 0xFF) + (argument >> 8) : argument;
  return instruction->effect + instruction->per_argument * count +
         instruction->per_flag * __builtin_popcount(argument & instruction->flags);
}

// Follows a path to its end, and notes those that branch off. Returns the slot if the wanted call is on it.
static int32_t follow(Search *search, Start at) {
  const Bytecode *bytecode = search->bytecode;
  uint32_t prefix = 0;
  while (at.index >= 0 && at.index < bytecode->code->len / 2 && !search->visited[at.index] && at.height >= 0 &&
         at.height <= bytecode->stack_size) {
    search->visited[at.index] = true;
    const uint8_t *unit = &bytecode->code->data[2 * at.index];
    const Instruction *instruction = &bytecode->layout->instructions[bytecode->layout->instruction_of[unit[0]]];
    uint32_t argument = prefix | unit[1];
    Start next = {at.index + 1 + instruction->caches, at.height + effect_of(instruction, argument)};
    if (at.index == search->wanted) {
      int64_t slot = next.height - (instruction->flow == FLOW_CALL ? 1 : 2);
      return flow_is_call(instruction->flow) && slot >= 0 && slot < at.height ? slot : -1;
    }
    if (instruction->direction || instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP)
      add_start(search, instruction->direction ? next.index + instruction->direction * (int64_t)argument : argument,
                at.height + instruction->jump_effect);
    if (instruction->flow == FLOW_UNKNOWN || instruction->flow == FLOW_END || instruction->flow == FLOW_JUMP)
      break;
    prefix = instruction->flow == FLOW_PREFIX ? argument << 8 : 0;
    at = next;
  }
  return -1;
}

int32_t bytecode_called_slot(const Bytecode *bytecode, int64_t index) {
  g_autoptr(GArray) starts = g_array_new(false, false, sizeof(Start));
  g_autofree bool *visited = g_new0(bool, bytecode->code->len / 2 + 1);
  Search search = {bytecode, index, starts, visited};
  add_start(&search, 0, 0);
  add_handlers(&search);
  int32_t slot = -1;
  for (guint i = 0; slot < 0 && i < starts->len; i++)
    slot = follow(&search, g_array_index(starts, Start, i));
  return slot;
}
