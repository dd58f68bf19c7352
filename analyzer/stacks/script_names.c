#include "stacks/script_names.h"

#include <stdatomic.h>
#include <string.h>

enum { TABLE_ENTRY_BYTES = 64 };

static atomic_size_t kept_bytes;
static atomic_bool has_lost;

static bool take_room(size_t size) {
  if (kept_bytes >= (size_t)SCRIPT_NAMES_LIMIT_MB << 20) {
    has_lost = true;
    return false;
  }
  kept_bytes += size + TABLE_ENTRY_BYTES;
  return true;
}

const char *script_name_keep(const char *name) {
  bool fits = !name || g_quark_try_string(name) || take_room(strlen(name));
  return g_intern_string(fits ? name : SCRIPT_NAME_LOST);
}

const Frame *script_frame_keep(const Frame *frame) {
  const Frame *known = frame_find(frame);
  if (known)
    return known;
  Frame lost = {
      .function = SCRIPT_NAME_LOST, .file = SCRIPT_NAME_LOST, .language = frame->language, .origin = frame->origin};
  return frame_intern(take_room(sizeof *frame) ? frame : &lost);
}

bool script_names_were_lost(void) {
  return has_lost;
}
