// Reads Python objects from memory that may hold anything. Every read checks the object's type and has a limit; what
// cannot be read is 0 or NULL.
#pragma once

#include "stacks/capture.h"
#include "stacks/cpython/interpreter.h"

typedef struct {
  const Interpreter *interpreter;
  bool (*read)(void *source, uint64_t address, void *buffer, size_t size);
  void *source;
} Heap;

enum { LOWEST_ADDRESS = 4096 };
// The same in every version.
enum { WORD_SIZE = 8, OBJECT_REFERENCES = 0, OBJECT_TYPE = 8, OBJECT_LENGTH = 16, INT_DIGITS = 24, BYTES_DATA = 32 };

// The first reads through the capture, and the second the process as it is at each read.
Heap heap_of_capture(const Interpreter *interpreter, Capture *capture);
Heap heap_of_target(const Interpreter *interpreter, Target *target);

bool heap_read(const Heap *heap, uint64_t address, void *buffer, size_t size);
uint64_t heap_word(const Heap *heap, uint64_t address);
int32_t heap_int(const Heap *heap, uint64_t address);
uint8_t heap_byte(const Heap *heap, uint64_t address);
// A slot of a frame, less the tag that 3.14 puts in it.
uint64_t heap_reference(const Heap *heap, uint64_t address);
// The name of a C function or type: printable ASCII, and short. The caller frees it.
char *heap_c_name(const Heap *heap, uint64_t address);

bool object_is(const Heap *heap, uint64_t object, Type type);
// Such as "_thread.lock". The caller frees it.
char *type_name(const Heap *heap, uint64_t type);
char *object_type_name(const Heap *heap, uint64_t object);

// As UTF-8, but for the bytes of a path that were not UTF-8 to begin with. The caller frees it.
char *string_read(const Heap *heap, uint64_t string);
bool string_equals(const Heap *heap, uint64_t string, const char *text);
GByteArray *bytes_read(const Heap *heap, uint64_t bytes, size_t max_size);
uint64_t tuple_length(const Heap *heap, uint64_t tuple);
uint64_t tuple_item(const Heap *heap, uint64_t tuple, uint64_t index);
