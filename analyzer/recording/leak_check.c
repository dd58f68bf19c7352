// Every 2,048 interned strings, GLib abandons its old index on purpose, as other threads may still read it. In a
// sanitized build this takes the place of GLib's function, so that the leak check passes over that and nothing else.
#include <glib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

const gchar *g_intern_string(const gchar *string) {
  __lsan_disable();
  GQuark quark = g_quark_from_string(string);
  __lsan_enable();
  return g_quark_to_string(quark);
}
#endif
