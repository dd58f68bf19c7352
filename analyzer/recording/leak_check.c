// Every 2,048 interned strings, GLib abandons its old index on purpose, as other threads may still read it. No
// suppression can single that out, so in a sanitized build these take the place of GLib's functions.
#include <glib.h>
#include <stdbool.h>

#ifdef __SANITIZE_ADDRESS__
G_LOCK_DEFINE_STATIC(interned);
static GHashTable *interned;

const gchar *g_intern_string(const gchar *string) {
  if (!string)
    return NULL;
  G_LOCK(interned);
  if (!interned)
    interned = g_hash_table_new(g_str_hash, g_str_equal);
  char *kept = g_hash_table_lookup(interned, string);
  if (!kept)
    g_hash_table_add(interned, kept = g_strdup(string));
  G_UNLOCK(interned);
  return kept;
}

GQuark g_quark_try_string(const gchar *string) {
  G_LOCK(interned);
  bool is_known = interned && string && g_hash_table_contains(interned, string);
  G_UNLOCK(interned);
  return is_known;
}

const gchar *g_intern_static_string(const gchar *string) {
  return g_intern_string(string);
}
#endif
