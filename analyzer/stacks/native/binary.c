#include "stacks/native/binary.h"

#include "stacks/native/elf_headers.h"
#include "stacks/native/files.h"

#include <string.h>

enum { MAX_IDLE_BINARIES = 48 };

// Guards the table, the queue and every count of references. Nothing slow happens under it.
G_LOCK_DEFINE_STATIC(shared);
static GHashTable *shared_binaries; // key -> Binary
static GQueue idle_binaries;        // those that nothing refers to, latest first

static void binary_free(Binary *binary) {
  for (int kind = 0; kind < NOTES_KIND_COUNT; kind++)
    if (binary->notes[kind].data)
      binary->notes[kind].destroy(binary->notes[kind].data);
  file_close(binary->fd);
  g_array_unref(binary->segments);
  g_array_unref(binary->stubs);
  g_free(binary->debug_link);
  g_free(binary->key);
  g_free(binary);
}

Binary *binary_open(int fd) {
  if (fd < 0)
    return NULL;
  Binary *binary = g_new0(Binary, 1);
  binary->fd = fd;
  binary->references = 1;
  binary->segments = g_array_new(false, false, sizeof(Elf64_Phdr));
  binary->stubs = g_array_new(false, false, sizeof(Span));
  if (!fstat(fd, &binary->status) && elf_headers_read(binary))
    return binary;
  binary_free(binary);
  return NULL;
}

static Binary *take_shared(const char *key) {
  if (!shared_binaries)
    shared_binaries = g_hash_table_new(g_str_hash, g_str_equal);
  Binary *binary = g_hash_table_lookup(shared_binaries, key);
  if (binary && binary->references++ == 0)
    g_queue_remove(&idle_binaries, binary);
  return binary;
}

Binary *binary_find_shared(const char *key) {
  G_LOCK(shared);
  Binary *binary = take_shared(key);
  G_UNLOCK(shared);
  return binary;
}

Binary *binary_share(Binary *binary, const char *key) {
  if (!binary)
    return NULL;
  G_LOCK(shared);
  Binary *earlier = take_shared(key);
  if (!earlier) {
    binary->key = g_strdup(key);
    g_hash_table_insert(shared_binaries, binary->key, binary);
  }
  G_UNLOCK(shared);
  if (earlier)
    binary_free(binary);
  return earlier ? earlier : binary;
}

Binary *binary_open_shared(int fd) {
  struct stat status;
  if (fd < 0 || fstat(fd, &status)) {
    file_close(fd);
    return NULL;
  }
  // A copy can set the modification time back, but not the change time.
  g_autofree char *key =
      g_strdup_printf("%lx:%lx:%lx:%lx", status.st_dev, status.st_ino, status.st_size, timespec_us(status.st_ctim));
  Binary *binary = binary_find_shared(key);
  if (!binary)
    return binary_share(binary_open(fd), key);
  file_close(fd);
  return binary;
}

void binary_unref(Binary *binary) {
  if (!binary)
    return;
  Binary *unwanted = NULL;
  G_LOCK(shared);
  if (--binary->references == 0) {
    if (binary->key)
      g_queue_push_head(&idle_binaries, binary);
    else
      unwanted = binary;
  }
  if (idle_binaries.length > MAX_IDLE_BINARIES) {
    unwanted = g_queue_pop_tail(&idle_binaries);
    g_hash_table_remove(shared_binaries, unwanted->key);
  }
  G_UNLOCK(shared);
  if (unwanted)
    binary_free(unwanted);
}

static bool has_its_build_id(const Binary *binary) {
  uint8_t bytes[MAX_BUILD_ID_SIZE];
  Span id = binary->build_id_span;
  return file_read(binary->fd, binary->build_id_offset, bytes, id.size) &&
         !memcmp(bytes, binary->build_id_bytes, id.size);
}

bool binary_is_rewritten(const Binary *binary) {
  struct stat now;
  const struct stat *then = &binary->status;
  if (fstat(binary->fd, &now) || now.st_size != then->st_size)
    return true;
  bool is_modified = timespec_us(now.st_mtim) != timespec_us(then->st_mtim);
  if (!is_modified && timespec_us(now.st_ctim) == timespec_us(then->st_ctim))
    return false;
  if (binary->build_id)
    return !has_its_build_id(binary);
  // To delete a file, or to rename another over it, also sets its change time.
  return is_modified || now.st_nlink >= then->st_nlink;
}

Span binary_locate(const Binary *binary, uint64_t address) {
  for (guint i = 0; i < binary->segments->len; i++) {
    const Elf64_Phdr *segment = &g_array_index(binary->segments, Elf64_Phdr, i);
    uint64_t distance = address - segment->p_vaddr;
    if (distance < segment->p_filesz)
      return (Span){segment->p_offset + distance, segment->p_filesz - distance};
  }
  return (Span){0};
}

bool binary_read(const Binary *binary, uint64_t address, void *buffer, size_t size) {
  Span place = binary_locate(binary, address);
  return size <= place.size && file_read(binary->fd, place.address, buffer, size);
}

bool binary_is_stub(const Binary *binary, uint64_t address) {
  for (guint i = 0; i < binary->stubs->len; i++)
    if (span_holds(g_array_index(binary->stubs, Span, i), address))
      return true;
  return false;
}
