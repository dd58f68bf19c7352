// The words for frames, and for the way to a culprit.
#include <inttypes.h>
#include <string.h>

#include "model/identity.h"
#include "reports/wording.h"

#define ARROW "  <-  "

enum { LONG_TRAIL = 90 }; // takes no more callers

char *frame_name(const Frame *frame) {
  if (frame_has_name(frame))
    return g_strdup(frame->function);
  if (frame->language != LANGUAGE_NATIVE)
    return g_strdup("(anonymous)");
  if (!frame->module)
    return g_strdup("(unknown)");
  return g_strdup_printf("%s+0x%" PRIx64, frame->module,
                         frame->function_offset ? frame->function_offset : frame->offset);
}

// Every package has a file of such a name, so it keeps its folder.
static const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  bool is_entry = g_str_equal(slash, "/__init__.py") || g_str_has_prefix(slash, "/index.");
  return (is_entry && slash > path ? g_strrstr_len(path, slash - path, "/") : slash) + 1;
}

static const char *short_path(const char *path, const char *directory) {
  static const char *const PACKAGE_FOLDERS[] = {"/node_modules/", "/site-packages/", "/dist-packages/",
                                                "/usr/share/nodejs/"};
  if (!directory || *path != '/')
    return path;
  for (size_t i = 0; i < G_N_ELEMENTS(PACKAGE_FOLDERS); i++) {
    const char *folder = g_strrstr(path, PACKAGE_FOLDERS[i]);
    if (folder)
      return folder + strlen(PACKAGE_FOLDERS[i]);
  }
  size_t length = strlen(directory);
  return length && !strncmp(path, directory, length) && path[length] == '/' ? path + length + 1 : base_name(path);
}

char *frame_place(const Frame *frame, const char *directory) {
  if (!frame->file)
    return g_strdup(frame->module && frame_has_name(frame) ? frame->module : "");
  const char *path = short_path(frame->file, directory);
  return frame->line ? g_strdup_printf("%s:%u", path, frame->line) : g_strdup(path);
}

char *frame_text(const Frame *frame, const char *directory) {
  g_autofree char *name = frame_name(frame);
  g_autofree char *place = frame_place(frame, directory);
  return g_strconcat(name, *place ? "  " : "", place, NULL);
}

typedef struct {
  GString *text;
  const char *directory;
  const char *module; // goes without saying: the program's own, or the last frame's
} Trail;

static void append_frame(Trail *trail, const Frame *frame) {
  bool is_bare = !frame->file && frame->module == trail->module;
  g_autofree char *words = is_bare ? frame_name(frame) : frame_text(frame, trail->directory);
  g_string_append_printf(trail->text, "%s%s", trail->text->len ? ARROW : "", words);
  trail->module = frame->module;
}

static const char *program_module(const Stack *stack) {
  for (uint32_t i = stack->depth; i-- > 0;)
    if (stack->frames[i]->origin == ORIGIN_USER)
      return stack->frames[i]->module;
  return NULL;
}

// Leaves out other tiers' frames, recursion, and native frames that have no name to tell.
static bool is_telling(const Attribution *blame, const Frame *frame, const Frame *callee) {
  return frame == blame->under ||
         (frame_tier(frame) == frame_tier(blame->culprit) && function_key(frame) != function_key(callee) &&
          (frame_has_name(frame) || frame->file));
}

// A caller without a file and a line is short, and tells less, so it counts as half a caller.
static void append_callers(Trail *trail, const Attribution *blame, int halves) {
  const Frame *callee = NULL;
  for (uint32_t i = 0; i < blame->stack->depth && halves > 0 && trail->text->len < LONG_TRAIL; i++) {
    const Frame *frame = blame->stack->frames[i];
    if (!callee) {
      callee = frame == blame->culprit ? frame : NULL;
    } else if (is_telling(blame, frame, callee)) {
      append_frame(trail, frame);
      callee = frame;
      halves -= frame->file ? 2 : 1;
    }
  }
}

char *blame_trail(const Attribution *blame, const char *directory, unsigned callers) {
  if (!blame->culprit)
    return g_strdup("");
  const char *dependency = blame->dependency ? blame->dependency->function : NULL;
  const char *innermost = g_strcmp0(blame->operation, dependency) ? blame->operation : blame->call;
  Trail trail = {g_string_new(blame->cause == CAUSE_CPU ? NULL : innermost), directory, NULL};
  if (blame->dependency)
    append_frame(&trail, blame->dependency);
  trail.module = blame->stack ? program_module(blame->stack) : NULL;
  append_frame(&trail, blame->culprit);
  if (blame->stack)
    append_callers(&trail, blame, MAX(2 * (int)callers, blame->under ? 1 : 0));
  return g_string_free(trail.text, false);
}
