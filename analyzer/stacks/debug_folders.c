#include "stacks/debug_folders.h"

#include "stacks/native/files.h"
#include "stacks/native/names.h"
#include "stacks/native/origin.h"

#include <fts.h>

typedef struct {
  char *path;
  int worth;
  Binary *binary; // opened when a frame first needs it
  Names *names;
} DebugFile;

struct DebugFolders {
  GHashTable *files;  // build id -> DebugFile
  GHashTable *stacks; // as recorded -> as named; holds a reference to both
  GPtrArray *unmatched;
};

static void debug_file_free(void *element) {
  DebugFile *file = element;
  g_clear_pointer(&file->names, names_free);
  binary_unref(file->binary);
  g_free(file->path);
  g_free(file);
}

// The stripped binary often lies beside its debug file, with the same build id.
static void consider(DebugFolders *folders, const char *path) {
  Binary *binary = binary_open(file_open_regular(path));
  if (binary && binary->build_id) {
    DebugFile file = {.worth = 2 * binary->has_debug_info + (binary->symbols.count > 0)};
    const DebugFile *rival = g_hash_table_lookup(folders->files, binary->build_id);
    if (file.worth > (rival ? rival->worth : 0)) {
      file.path = g_strdup(path);
      g_hash_table_insert(folders->files, (void *)binary->build_id, g_memdup2(&file, sizeof file));
    }
  }
  binary_unref(binary);
}

DebugFolders *debug_folders_new(const char *const *paths) {
  DebugFolders *folders = g_new(DebugFolders, 1);
  folders->files = g_hash_table_new_full(NULL, NULL, NULL, debug_file_free);
  folders->stacks = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)stack_unref, (GDestroyNotify)stack_unref);
  folders->unmatched = g_ptr_array_new();
  // Links to files are followed, as .build-id trees are made of them; links to folders could lead anywhere.
  FTS *tree = fts_open((char *const *)paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
  for (const FTSENT *entry; tree && (entry = fts_read(tree));)
    if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
      consider(folders, entry->fts_path);
  if (tree)
    fts_close(tree);
  return folders;
}

void debug_folders_free(DebugFolders *folders) {
  g_hash_table_unref(folders->stacks);
  g_hash_table_unref(folders->files);
  g_ptr_array_unref(folders->unmatched);
  g_free(folders);
}

static Binary *open_by_build_id(const char *build_id, G_GNUC_UNUSED const char *path, void *folders) {
  const DebugFile *file = g_hash_table_lookup(((DebugFolders *)folders)->files, build_id);
  Binary *binary = file ? binary_open(file_open_regular(file->path)) : NULL;
  if (binary && binary->build_id != build_id)
    g_clear_pointer(&binary, binary_unref);
  return binary;
}

static Names *names_of(DebugFolders *folders, const char *build_id) {
  DebugFile *file = g_hash_table_lookup(folders->files, build_id);
  if (file && !file->binary && (file->binary = open_by_build_id(build_id, NULL, folders)))
    file->names = names_new(file->binary, NULL);
  return file ? file->names : NULL;
}

static gboolean have_same_build(const void *left, const void *right) {
  return ((const Frame *)left)->build_id == ((const Frame *)right)->build_id;
}

static void note_unmatched(DebugFolders *folders, const Frame *frame) {
  if (!frame->function && frame->origin == ORIGIN_USER &&
      !g_ptr_array_find_with_equal_func(folders->unmatched, frame, have_same_build, NULL))
    g_ptr_array_add(folders->unmatched, (void *)frame);
}

// NULL when the debug files have nothing to add.
static const Stack *name_frame(DebugFolders *folders, const Frame *frame) {
  if (!frame->build_id || frame->file || frame->inlined)
    return NULL;
  Names *names = names_of(folders, frame->build_id);
  if (!names) {
    note_unmatched(folders, frame);
    return NULL;
  }
  Frame place = *frame;
  place.origin = origin_of_recorded_module(frame);
  LinesPolicy policy = {.wanted = true, .max_inflated_size = UINT64_MAX, .finder = {open_by_build_id, folders}};
  const Stack *named = names_find(names, &place, &policy);
  return named->frames[named->depth - 1]->function ? named : NULL;
}

static const Stack *name_stack(DebugFolders *folders, const Stack *stack) {
  g_autoptr(GArray) frames = g_array_new(false, false, sizeof(const Frame *));
  for (uint32_t i = 0; i < stack->depth; i++) {
    bool has_inlined = i > 0 && stack->frames[i - 1]->inlined;
    const Stack *named = has_inlined ? NULL : name_frame(folders, stack->frames[i]);
    g_array_append_vals(frames, named ? named->frames : &stack->frames[i], named ? named->depth : 1);
  }
  return stack_intern((const Frame *const *)frames->data, frames->len);
}

const Stack *debug_folders_name(DebugFolders *folders, const Stack *stack) {
  const Stack *named = g_hash_table_lookup(folders->stacks, stack);
  if (stack && !named) {
    named = name_stack(folders, stack);
    g_hash_table_insert(folders->stacks, (void *)stack_ref(stack), (void *)named);
  }
  return named;
}

const GPtrArray *debug_folders_unmatched(const DebugFolders *folders) {
  return folders->unmatched;
}
