// Every 2,048 interned strings, GLib abandons its old index on purpose, as other threads may still read it. No
// suppression can single that out, so in a sanitized build these take the place of GLib's functions.
#include <glib.h>

#ifdef __SANITIZE_ADDRESS__
G_LOCK_DEFINE_STATIC(interned);
static GStringChunk *interned;

const gchar *g_intern_string(const gchar *string) {
  G_LOCK(interned);
  if (!interned)
    interned = g_string_chunk_new(4096);
  const gchar *kept = string ? g_string_chunk_insert_const(interned, string) : NULL;
  G_UNLOCK(interned);
  return kept;
}

const gchar *g_intern_static_string(const gchar *string) {
  return g_intern_string(string);
}
#endif
