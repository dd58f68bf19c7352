#include "stacks/native/merge.h"

#include "stacks/native/debug_file.h"
#include "stacks/native/names.h"
#include "stacks/script_names.h"

G_STATIC_ASSERT((int)WALK_END_DEPTH > INNER_DEPTH + OUTER_DEPTH); // so what a walk has left out falls under the marker

static const LinesPolicy lines_policies[ORIGIN_COUNT] = {
    [ORIGIN_USER] = {.wanted = true, .max_inflated_size = 512 << 20},
    [ORIGIN_DEPENDENCY] = {.wanted = true, .max_inflated_size = 8 << 20},
    [ORIGIN_RUNTIME] = {.wanted = false},
};

static Binary *open_shared_debug_file(const char *build_id, const char *path, void *process) {
  return debug_file_find_shared(build_id, path, process);
}

static Names *names_of(const Module *module, Process *process) {
  Binary *binary = module->binary;
  Notes *notes = &binary->notes[NOTES_NAMES];
  if (!notes->data) {
    Binary *debug = binary->has_debug_info && binary->symbols.count ? NULL : debug_file_find(module, process);
    *notes = (Notes){names_new(binary, debug), (GDestroyNotify)names_free};
  } else if (names_debug_is_rewritten(notes->data)) {
    names_replace_debug(notes->data, debug_file_find(module, process));
  }
  return notes->data;
}

static void *marker(const char *text) {
  return (void *)frame_intern(&(Frame){.function = text, .origin = ORIGIN_RUNTIME});
}

static void add_native(GPtrArray *frames, const NativeFrame *native, Process *process) {
  const Module *module = native ? native->module : NULL;
  if (!module || g_str_has_prefix(module->name, "libloopspy.so"))
    return;
  Frame place = {.module = module->name,
                 .offset = native->address,
                 .function_offset = native->function_offset,
                 .origin = module->origin};
  if (!module->binary) {
    g_ptr_array_add(frames, (void *)frame_intern(&place));
    return;
  }
  place.build_id = module->binary->build_id;
  LinesPolicy policy = lines_policies[module->origin];
  policy.finder = (SharedDebugFinder){open_shared_debug_file, process};
  const Stack *named = names_find(names_of(module, process), &place, &policy);
  for (uint32_t i = 0; i < named->depth; i++)
    g_ptr_array_add(frames, (void *)named->frames[i]);
}

static void add_runtime(GPtrArray *frames, const RuntimeFrame *runtime, const Walk *walk, Process *process) {
  if (runtime->native_pc)
    add_native(frames, g_hash_table_lookup(walk->named_by_runtime, (void *)runtime->native_pc), process);
  else
    g_ptr_array_add(frames, (void *)script_frame_keep(&runtime->frame));
}

static void keep_both_ends(GPtrArray *frames) {
  if (frames->len <= INNER_DEPTH + OUTER_DEPTH)
    return;
  g_ptr_array_remove_range(frames, INNER_DEPTH, frames->len - INNER_DEPTH - OUTER_DEPTH);
  g_ptr_array_insert(frames, INNER_DEPTH, marker(OMITTED_FRAMES));
}

// Guards the names of every binary. Held during slow work, so nothing but naming takes it.
G_LOCK_DEFINE_STATIC(names);

const Stack *merge_stacks(const Walk *walk, const GArray *runtime_frames, Process *process) {
  g_autoptr(GPtrArray) frames = g_ptr_array_new();
  const RuntimeFrame *runtime = (const RuntimeFrame *)runtime_frames->data;
  guint next = 0;
  G_LOCK(names);
  for (guint i = 0; i < walk->frames->len; i++) {
    const NativeFrame *native = &g_array_index(walk->frames, NativeFrame, i);
    for (; next < runtime_frames->len && runtime[next].stack_address < native->stack_end; next++)
      add_runtime(frames, &runtime[next], walk, process);
    if (!native->module && !runtime_frames->len)
      g_ptr_array_add(frames, marker("[generated code]"));
    add_native(frames, native, process);
  }
  for (; next < runtime_frames->len; next++)
    add_runtime(frames, &runtime[next], walk, process);
  G_UNLOCK(names);
  keep_both_ends(frames);
  return stack_intern((const Frame *const *)frames->pdata, frames->len);
}
