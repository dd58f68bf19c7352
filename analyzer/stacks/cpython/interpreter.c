#include "stacks/cpython/interpreter.h"

#include <errno.h>
#include <string.h>

static const char *const type_symbols[TYPE_COUNT] = {
    [TYPE_BYTES] = "PyBytes_Type",       [TYPE_C_FUNCTION] = "PyCFunction_Type",
    [TYPE_C_METHOD] = "PyCMethod_Type",  [TYPE_CODE] = "PyCode_Type",
    [TYPE_DICT] = "PyDict_Type",         [TYPE_FLOAT] = "PyFloat_Type",
    [TYPE_FUNCTION] = "PyFunction_Type", [TYPE_INT] = "PyLong_Type",
    [TYPE_METHOD] = "PyMethod_Type",     [TYPE_METHOD_DESCRIPTOR] = "PyMethodDescr_Type",
    [TYPE_LIST] = "PyList_Type",         [TYPE_STRING] = "PyUnicode_Type",
    [TYPE_TUPLE] = "PyTuple_Type",       [TYPE_TYPE] = "PyType_Type",
};

// Builds whose objects differ from the rows, each with a symbol that only it exports.
static const struct {
  const char *symbol;
  const char *trouble;
} other_builds[] = {
    {"_Py_MergeZeroLocalRefcount", "free-threaded builds of CPython are not supported"},
    {"_Py_NegativeRefcount", "debug builds of CPython are not supported"},
    {"PyModule_Create2TraceRefs", "builds of CPython that trace references are not supported"},
};

static const char *const unreadable = "the interpreter's state could not be read";

static uint64_t find(Target *target, const char *name) {
  Span symbol;
  return target_find_symbol(target, name, SYMBOLS_EXPORTED, &symbol) ? symbol.address : 0;
}

static const char *choose_layout(Target *target, Interpreter *interpreter) {
  enum { RELEASE_CANDIDATE = 0xC }; // from which on a version's layout is frozen
  uint64_t address = find(target, "Py_Version");
  if (!address) { // it came with 3.11, and PyIter_Send with 3.10
    interpreter->layout = find(target, "PyIter_Send") ? layout_for(10) : NULL;
    return interpreter->layout ? NULL : "versions of CPython before 3.10 are not supported";
  }
  struct {
    uint8_t release, patch, minor, major;
  } version;
  if (!target_read(target, address, &version, sizeof version))
    return unreadable;
  bool is_frozen = version.release >> 4 >= RELEASE_CANDIDATE;
  interpreter->layout = version.major == 3 && is_frozen ? layout_for(version.minor) : NULL;
  if (interpreter->layout)
    return NULL;
  g_autofree char *trouble = g_strdup_printf("%sCPython %u.%u is not supported", is_frozen ? "" : "a pre-release of ",
                                             version.major, version.minor);
  return g_intern_string(trouble);
}

static const char *read_state_layout(Target *target, Interpreter *interpreter) {
  const InterpreterLayout *published = &interpreter->layout->published;
  if (!published->gc) {
    interpreter->state = interpreter->layout->interpreter;
    return NULL;
  }
  uint64_t words[128];
  if (!target_read(target, interpreter->runtime, words, sizeof words) || memcmp(words, "xdebugpy", sizeof *words))
    return unreadable;
  interpreter->state = (InterpreterLayout){
      .interpreters = words[published->interpreters / sizeof *words],
      .threads = words[published->threads / sizeof *words],
      .gc = words[published->gc / sizeof *words],
      .gc_collecting = words[published->gc_collecting / sizeof *words],
      .gil = words[published->gil / sizeof *words],
  };
  return NULL;
}

static const char *examine(Target *target, Interpreter *interpreter) {
  const char *trouble = choose_layout(target, interpreter);
  if (trouble)
    return trouble;
  for (size_t i = 0; i < G_N_ELEMENTS(other_builds); i++)
    if (find(target, other_builds[i].symbol))
      return other_builds[i].trouble;
  for (Type type = 0; type < TYPE_COUNT; type++) {
    interpreter->types[type] = find(target, type_symbols[type]);
    if (!interpreter->types[type])
      return "the interpreter does not export its types";
  }
  interpreter->runtime = find(target, "_PyRuntime");
  interpreter->none = find(target, "_Py_NoneStruct");
  return read_state_layout(target, interpreter);
}

bool interpreter_find(Target *target, Interpreter *interpreter) {
  if (!find(target, "PyEval_EvalCode"))
    return false;
  *interpreter = (Interpreter){0};
  interpreter->trouble = examine(target, interpreter);
  return interpreter->trouble != unreadable || errno != ESRCH; // a process that has gone is no trouble
}
