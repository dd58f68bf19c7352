#include "common/text.h"

#include <fcntl.h>
#include <string.h>

#include "common/system.h"

void text_copy(char *text, size_t size, const char *source) {
  size_t length = strnlen(source, size - 1);
  memcpy(text, source, length);
  text[length] = 0;
}

void text_append(char *text, size_t size, const char *more) {
  size_t used = strlen(text);
  text_copy(text + used, size - used, more);
}

void text_append_number(char *text, size_t size, uint64_t number) {
  char digits[sizeof "18446744073709551615"];
  char *first = digits + sizeof digits;
  *--first = 0;
  do
    *--first = (char)('0' + number % 10);
  while (number /= 10);
  text_append(text, size, first);
}

void text_read_file(char *text, size_t size, const char *path) {
  long fd = SYSTEM_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  long length = fd < 0 ? 0 : SYSTEM_CALL(read, fd, text, size - 1);
  text[length > 0 ? length : 0] = 0;
  if (fd >= 0)
    SYSTEM_CALL(close, fd);
}

bool text_starts_with(const char *text, const char *prefix) {
  return !strncmp(text, prefix, strlen(prefix));
}

const char *text_base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

bool text_is_listed(const char *word, const char *list) {
  size_t length = strlen(word);
  while (*list) {
    size_t item_length = strcspn(list, ",");
    if (item_length == length && !memcmp(list, word, length))
      return true;
    list += item_length + (list[item_length] == ',');
  }
  return false;
}
