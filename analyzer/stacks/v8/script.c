#include "stacks/v8/script.h"

#include <string.h>

#include "stacks/script_names.h"
#include "stacks/v8/disk_file.h"
#include "stacks/v8/paths.h"
#include "stacks/v8/text.h"

enum { SOURCE = 8, NAME = 16, LINE_OFFSET = 24, ID = 64, DEBUG_INFO_SCRIPT = 24 };
enum { MAX_NAME_UNITS = 1024, MAX_URL_UNITS = 4096, MAX_SOURCE_UNITS = 128 << 20 };
enum { HEAD_UNITS = 1 << 15, CHUNK_UNITS = 1 << 18 };
enum { QUICK_TRIES = 3, RETRY_US = 500, COLLECTION_US = 500000 };
enum { MAX_SCRIPTS = 8192, MAX_KEPT_UNITS = 2 * MAX_SOURCE_UNITS };

typedef struct {
  V8Script script; // first, so that the two convert
  Target *target;
  V8Layout layout;
  V8Value object;
  int32_t id;

  GMutex lock;     // guards the rest; held while the source is read, so never by the sampling thread
  gunichar2 *head; // what the sampling thread copied, or NULL
  V8Source *source;
} Reading;

struct V8Scripts {
  GHashTable *by_identity;
  size_t kept_units;
};

V8Script *v8_script_ref(V8Script *script) {
  return g_atomic_rc_box_acquire(script);
}

static void reading_clear(void *box) {
  Reading *reading = box;
  g_free(reading->script.map_url);
  g_free(reading->script.map_key);
  target_unref(reading->target);
  g_mutex_clear(&reading->lock);
  g_free(reading->head);
  g_clear_pointer(&reading->source, v8_source_free);
}

void v8_script_unref(void *script) {
  g_atomic_rc_box_release_full(script, reading_clear);
}

V8Value v8_script_of(const V8Heap *heap, V8Value shared) {
  V8Value script = v8_field(heap, shared, heap->layout->version->shared.script);
  // Up to Node 20, a debugger or code coverage puts its own object in between.
  if (v8_type(heap, &script) == heap->layout->type.debug_info)
    script = v8_field(heap, script, DEBUG_INFO_SCRIPT);
  return v8_as(heap, script, heap->layout->type.script);
}

V8Value v8_script_source(const V8Heap *heap, V8Value script) {
  return v8_field(heap, script, SOURCE);
}

bool v8_script_is_readable(const V8Heap *heap, V8Value script) {
  V8Value source = v8_script_source(heap, script);
  return v8_text_length(heap, source) == 0 || v8_text_address(heap, source, 0);
}

typedef struct {
  bool is_there;    // the script, with a source of its length
  uint64_t address; // of the first unit; 0 when the units cannot be read
} Look;

// One look at the process, through a cache of its own. Reads the units too, unless `units` is NULL.
static Look look_at_source(const Reading *reading, uint32_t from, uint32_t count, gunichar2 *units) {
  g_autoptr(Capture) pages = page_cache_new(reading->target);
  V8Heap heap = {pages, &reading->layout};
  V8Value object = v8_as(&heap, reading->object, reading->layout.type.script);
  V8Value source = v8_script_source(&heap, object);
  Look look = {.is_there = v8_smi(v8_field(&heap, object, ID)) == reading->id &&
                           v8_text_length(&heap, source) == reading->script.length};
  if (look.is_there && (!units || v8_text_read(&heap, source, from, count, units)))
    look.address = v8_text_address(&heap, source, from);
  return look;
}

// The collector uses a string's old place again only after it has updated the pointers to it. So units that are still
// in the same place afterwards were the string's throughout. `patience_us` is how long to wait for a collection to end.
static bool copy_units(const Reading *reading, uint32_t from, uint32_t count, gunichar2 *units, int64_t patience_us) {
  int64_t end_us = g_get_monotonic_time() + patience_us;
  for (int tries = 1;; tries++) {
    Look look = look_at_source(reading, from, count, units);
    if (look.address && look.address == look_at_source(reading, from, count, NULL).address)
      return true;
    if (tries < QUICK_TRIES)
      continue;
    if (!look.is_there || g_get_monotonic_time() >= end_us)
      return false;
    g_usleep(RETRY_US);
  }
}

static bool has_source(const V8Script *script) {
  return script->file && script->length > 0 && script->length <= MAX_SOURCE_UNITS;
}

static V8Source *read_from_heap(const Reading *reading) {
  V8Source *source = v8_source_new();
  uint32_t length = has_source(&reading->script) ? reading->script.length : 0;
  if (reading->head)
    v8_source_append(source, reading->head, MIN(length, HEAD_UNITS));
  g_autofree gunichar2 *units = g_new(gunichar2, MIN(length - source->length, CHUNK_UNITS));
  for (uint32_t count; (count = MIN(length - source->length, CHUNK_UNITS)) > 0;)
    if (!copy_units(reading, source->length, count, units, COLLECTION_US) || !v8_source_append(source, units, count))
      break;
  return source;
}

// The file stands in if it is as the process found it, and no loader has made other code of it. Returns NULL otherwise.
static V8Source *read_from_disk(const Reading *reading, const V8Source *start) {
  g_autoptr(DiskFile) file = start->length ? disk_file_read(reading->target, reading->script.file) : NULL;
  if (!file || file->is_new)
    return NULL;
  g_autoptr(V8Source) source = disk_file_source(file, start->text->str[0] & 0x80);
  bool is_same =
      source->length == reading->script.length && memcmp(source->text->str, start->text->str, start->length) == 0;
  return is_same ? g_steal_pointer(&source) : NULL;
}

static V8Source *read_source(const Reading *reading) {
  g_autoptr(V8Source) from_heap = read_from_heap(reading);
  V8Source *from_disk = from_heap->length < reading->script.length ? read_from_disk(reading, from_heap) : NULL;
  return from_disk ? from_disk : g_steal_pointer(&from_heap);
}

V8Source *v8_script_read(V8Script *script) {
  Reading *reading = (Reading *)script;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reading->lock);
  if (!reading->source) {
    reading->source = read_source(reading);
    g_clear_pointer(&reading->head, g_free);
    if (!v8_script_may_have_map(script))
      v8_source_drop_text(reading->source);
  }
  return reading->source;
}

typedef struct {
  GDestroyNotify work;
  void *data;
} Job;

static void *run_jobs(void *queue) {
  for (Job *job; (job = g_async_queue_pop(queue)); g_free(job))
    job->work(job->data);
  return NULL;
}

static void *start_thread(G_GNUC_UNUSED void *unused) {
  g_autoptr(GAsyncQueue) queue = g_async_queue_new();
  g_autoptr(GThread) thread = g_thread_try_new("scripts", run_jobs, queue, NULL);
  return thread ? g_steal_pointer(&queue) : NULL;
}

// Returns false when no thread can be had.
static bool run_later(GDestroyNotify work, void *data) {
  static GOnce once = G_ONCE_INIT;
  GAsyncQueue *queue = g_once(&once, start_thread, NULL);
  if (queue)
    g_async_queue_push(queue, g_memdup2(&(Job){work, data}, sizeof(Job)));
  return queue != NULL;
}

static void read_and_unref(void *script) {
  v8_script_read(script);
  v8_script_unref(script);
}

static void begin_reading(Reading *reading) {
  uint32_t count = MIN(reading->script.length, HEAD_UNITS);
  reading->head = g_new(gunichar2, count);
  if (!copy_units(reading, 0, count, reading->head, 0))
    g_clear_pointer(&reading->head, g_free);
  bool is_whole = reading->head && count == reading->script.length;
  if (!is_whole && !run_later(read_and_unref, v8_script_ref(&reading->script)))
    v8_script_unref(reading);
}

static V8Script *script_new(const V8Heap *heap, V8Value object, const char *name, uint32_t length) {
  g_autofree char *path = name ? v8_path_of_url(name) : NULL;
  V8Value url = v8_field(heap, object, heap->layout->version->script_source_url + V8_WORD);
  Reading *reading = g_atomic_rc_box_new0(Reading);
  reading->script = (V8Script){
      .file = script_name_keep(path),
      // Code without a file is no place to send the user to; its caller is.
      .origin = path ? v8_path_origin(path) : ORIGIN_DEPENDENCY,
      .length = length,
      .line_offset = v8_smi(v8_field(heap, object, LINE_OFFSET)),
      .map_url = v8_text_dup(heap, url, MAX_URL_UNITS),
      .map_url_length = v8_text_length(heap, url),
  };
  reading->target = target_ref(heap->capture->target);
  reading->layout = *heap->layout;
  reading->object = object;
  reading->id = v8_smi(v8_field(heap, object, ID));
  g_mutex_init(&reading->lock);
  if (has_source(&reading->script))
    begin_reading(reading);
  return &reading->script;
}

static GHashTable *new_table(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, v8_script_unref);
}

V8Scripts *v8_scripts_new(void) {
  V8Scripts *scripts = g_new0(V8Scripts, 1);
  scripts->by_identity = new_table();
  return scripts;
}

void v8_scripts_free(V8Scripts *scripts) {
  g_hash_table_unref(scripts->by_identity);
  g_free(scripts);
}

V8Script *v8_scripts_get(V8Scripts *scripts, const V8Heap *heap, V8Value object) {
  g_autofree char *name = v8_text_dup(heap, v8_field(heap, object, NAME), MAX_NAME_UNITS);
  if (!name)
    name = v8_text_dup(heap, v8_field(heap, object, heap->layout->version->script_source_url), MAX_NAME_UNITS);
  uint32_t length = v8_text_length(heap, v8_script_source(heap, object));
  // Each isolate counts its own ids, and two workers can run two builds of a file. So the address counts too, and the
  // rare script that the collector moves is read again.
  g_autofree char *identity =
      g_strdup_printf("%lx %d %u %s", object, v8_smi(v8_field(heap, object, ID)), length, name ? name : "");
  V8Script *known = g_hash_table_lookup(scripts->by_identity, identity);
  if (known)
    return known;
  known = script_new(heap, object, name, length);
  scripts->kept_units += has_source(known) ? length : 0;
  g_hash_table_insert(scripts->by_identity, g_steal_pointer(&identity), known);
  return known;
}

bool v8_scripts_are_full(const V8Scripts *scripts) {
  return g_hash_table_size(scripts->by_identity) >= MAX_SCRIPTS || scripts->kept_units > MAX_KEPT_UNITS;
}

void v8_scripts_make_room(V8Scripts *scripts) {
  if (!v8_scripts_are_full(scripts))
    return;
  if (!run_later((GDestroyNotify)g_hash_table_unref, scripts->by_identity))
    g_hash_table_unref(scripts->by_identity);
  *scripts = (V8Scripts){new_table(), 0};
}
