#include "stacks/native/names.h"

#include "stacks/native/demangle.h"
#include "stacks/native/origin.h"
#include "stacks/native/symbol_index.h"
#include "stacks/native/symbol_table.h"

typedef enum { TABLE_OWN, TABLE_DEBUG, TABLE_EXPORTED, TABLE_COUNT } Table;

struct Names {
  const Binary *binary;
  Binary *debug;
  SymbolIndex *indexes[TABLE_COUNT]; // each is made when those before it first have no answer
  Lines *lines;
  bool has_opened_lines;
  GHashTable *found[ORIGIN_COUNT]; // by the module's origin, which depends on the process: address -> Stack
};

Names *names_new(const Binary *binary, Binary *debug) {
  Names *names = g_new0(Names, 1);
  names->binary = binary;
  names->debug = debug;
  for (Origin origin = 0; origin < ORIGIN_COUNT; origin++)
    names->found[origin] = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)stack_unref);
  return names;
}

void names_free(Names *names) {
  for (Origin origin = 0; origin < ORIGIN_COUNT; origin++)
    g_hash_table_unref(names->found[origin]);
  for (Table table = 0; table < TABLE_COUNT; table++)
    symbol_index_free(names->indexes[table]);
  lines_close(names->lines);
  binary_unref(names->debug);
  g_free(names);
}

bool names_debug_is_rewritten(const Names *names) {
  return names->debug && binary_is_rewritten(names->debug);
}

void names_replace_debug(Names *names, Binary *debug) {
  g_clear_pointer(&names->indexes[TABLE_DEBUG], symbol_index_free);
  g_clear_pointer(&names->lines, lines_close);
  names->has_opened_lines = false;
  binary_unref(names->debug);
  names->debug = debug;
}

static char *find_function(Names *names, uint64_t address, uint64_t *function_offset) {
  g_autofree char *symbol = NULL;
  for (Table table = 0; !symbol && table < TABLE_COUNT; table++) {
    const Binary *binary = table == TABLE_DEBUG ? names->debug : names->binary;
    if (!binary || binary_is_rewritten(binary))
      continue;
    if (!names->indexes[table])
      names->indexes[table] =
          symbol_index_new(binary, table == TABLE_EXPORTED ? symbol_table_exported(binary) : binary->symbols);
    symbol = symbol_index_find(names->indexes[table], address, function_offset);
  }
  return symbol ? demangle(symbol) : NULL;
}

static Lines *open_lines(Names *names, const LinesPolicy *policy) {
  const Binary *source = names->binary->has_debug_info ? names->binary : names->debug;
  if (!policy->wanted || !source || !source->has_debug_info || source->inflated_size > policy->max_inflated_size)
    return NULL;
  // The file is mapped, so its new bytes would show through.
  if (binary_is_rewritten(source))
    return NULL;
  if (names->lines && lines_shared_is_rewritten(names->lines)) {
    g_clear_pointer(&names->lines, lines_close);
    names->has_opened_lines = false;
  }
  if (!names->has_opened_lines)
    names->lines = lines_open(source, policy->finder);
  names->has_opened_lines = true;
  return names->lines;
}

static const Frame *make_frame(Frame frame, const char *function, const SourcePlace *source) {
  frame.function = function;
  // Split DWARF has lines but no inlined calls, so another's line may belong to code inlined into the user's function.
  if (source->function || origin_of_code(ORIGIN_USER, NULL, source->file) == ORIGIN_USER) {
    frame.file = source->file;
    frame.line = source->line;
  }
  frame.origin = origin_of_code(frame.origin, function, frame.file);
  return frame_intern(&frame);
}

static const Stack *make_frames(Names *names, Frame frame, const LinesPolicy *policy) {
  g_autofree char *function = NULL;
  if (binary_is_stub(names->binary, frame.offset)) {
    // The linker wrote it, so the time goes to its caller.
    function = g_strdup("[plt]");
    frame.origin = ORIGIN_RUNTIME;
  } else {
    function = find_function(names, frame.offset, &frame.function_offset);
  }
  g_autoptr(GArray) sources = lines_find(open_lines(names, policy), frame.offset);
  if (!sources->len)
    g_array_append_vals(sources, &(SourcePlace){0}, 1);
  g_autofree const Frame **frames = g_new(const Frame *, sources->len);
  for (guint i = 0; i < sources->len; i++) {
    const SourcePlace *source = &g_array_index(sources, SourcePlace, i);
    frame.inlined = i + 1 < sources->len;
    frames[i] = make_frame(frame, function && !frame.inlined ? function : source->function, source);
  }
  return stack_intern(frames, sources->len);
}

const Stack *names_find(Names *names, const Frame *place, const LinesPolicy *policy) {
  GHashTable *found = names->found[place->origin];
  const Stack *frames = g_hash_table_lookup(found, (void *)place->offset);
  if (!frames) {
    frames = make_frames(names, *place, policy);
    g_hash_table_insert(found, (void *)place->offset, (void *)frames);
  }
  return frames;
}
