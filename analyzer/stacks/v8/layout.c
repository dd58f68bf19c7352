#include "stacks/v8/layout.h"

#include <stddef.h>

typedef struct {
  const char *symbol;
  size_t field;
  bool required;
} Constant;

#define FIELD(name) offsetof(V8Layout, name)
static const Constant constants[] = {
    {"v8dbg_type_JSFunction__JS_FUNCTION_TYPE", FIELD(type.first_function), true},
    {"v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", FIELD(type.shared), true},
    {"v8dbg_type_Script__SCRIPT_TYPE", FIELD(type.script), true},
    {"v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE", FIELD(type.scope), true},
    {"v8dbg_type_DebugInfo__DEBUG_INFO_TYPE", FIELD(type.debug_info), false},
    {"v8dbg_type_JSRegExp__JS_REG_EXP_TYPE", FIELD(type.regexp), false},
    {"v8dbg_type_JSModuleNamespace__JS_MODULE_NAMESPACE_TYPE", FIELD(type.module_namespace), false},
    {"v8dbg_type_JSDeferredModuleNamespace__JS_DEFERRED_MODULE_NAMESPACE_TYPE", FIELD(type.deferred_namespace), false},
    {"v8dbg_type_Code__CODE_TYPE", FIELD(type.code), true},
    {"v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE", FIELD(type.instruction_stream), false},
    {"v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", FIELD(type.bytecode), true},
    {"v8dbg_type_ByteArray__BYTE_ARRAY_TYPE", FIELD(type.bytes), true},
    {"v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", FIELD(type.trusted_bytes), false},
    {"v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE", FIELD(type.interpreter_data), false},
    {"v8dbg_type_JSAsyncFunctionObject__JS_ASYNC_FUNCTION_OBJECT_TYPE", FIELD(type.async_function), false},
    {"v8dbg_type_JSPromise__JS_PROMISE_TYPE", FIELD(type.promise), false},
    {"v8dbg_type_PromiseReaction__PROMISE_REACTION_TYPE", FIELD(type.reaction), false},
    {"v8dbg_type_PromiseCapability__PROMISE_CAPABILITY_TYPE", FIELD(type.capability), false},
    {"v8dbg_frametype_EntryFrame", FIELD(frame.entry), true},
    {"v8dbg_frametype_ConstructEntryFrame", FIELD(frame.construct_entry), true},
    {"v8dbg_frametype_StubFrame", FIELD(frame.stub), true},
    {"v8dbg_frametype_WasmFrame", FIELD(frame.wasm), false},
    {"v8dbg_frametype_BuiltinExitFrame", FIELD(frame.exits[0]), true},
    {"v8dbg_frametype_ExitFrame", FIELD(frame.exits[1]), true},
    {"v8dbg_frametype_ApiCallbackExitFrame", FIELD(frame.exits[2]), false},
    {"v8dbg_frametype_ApiAccessorExitFrame", FIELD(frame.exits[3]), false},
    {"v8dbg_frametype_ApiConstructExitFrame", FIELD(frame.exits[4]), false},
    {"v8dbg_frametype_ApiNamedAccessorExitFrame", FIELD(frame.exits[5]), false},
    {"v8dbg_frametype_ApiIndexedAccessorExitFrame", FIELD(frame.exits[6]), false},
    {"v8dbg_frametype_WasmExitFrame", FIELD(frame.exits[7]), false},
    {"v8dbg_CodeKindBaseline", FIELD(baseline_kind), true},
};

static const char MAJOR_SYMBOL[] = "_ZN2v88internal7Version6major_E";
static const char MINOR_SYMBOL[] = "_ZN2v88internal7Version6minor_E";

static int read_constant(Target *target, const char *name) {
  Span symbol;
  int value;
  if (target_find_symbol(target, name, SYMBOLS_EXPORTED, &symbol) &&
      target_read(target, symbol.address, &value, sizeof value))
    return value;
  return V8_ABSENT;
}

G_GNUC_PRINTF(1, 2) static const char *reason(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  return g_intern_string(text);
}

bool v8_is_present(Target *target) {
  Span symbol;
  return target_find_symbol(target, "_ZN4node5StartEiPPc", SYMBOLS_EXPORTED, &symbol);
}

const char *v8_layout_read(Target *target, V8Layout *layout) {
  int major = read_constant(target, MAJOR_SYMBOL);
  int minor = read_constant(target, MINOR_SYMBOL);
  if (major == V8_ABSENT)
    return "the version of V8 in this Node cannot be read";
  layout->version = v8_version_find(major, minor);
  if (!layout->version)
    return reason("this Node has V8 %d.%d, and loopspy reads only that of Node 18, 20 and 22 to 26", major, minor);
  for (size_t i = 0; i < G_N_ELEMENTS(constants); i++) {
    int value = read_constant(target, constants[i].symbol);
    if (value == V8_ABSENT && constants[i].required)
      return reason("this build of Node does not export %s", constants[i].symbol);
    G_STRUCT_MEMBER(int, layout, constants[i].field) = value;
  }
  // A class that has subclasses has no symbol, and its type comes just before theirs.
  if (layout->type.module_namespace == V8_ABSENT && layout->type.deferred_namespace != V8_ABSENT)
    layout->type.module_namespace = layout->type.deferred_namespace - 1;
  if (read_constant(target, "v8dbg_TaggedSize") != sizeof(uint64_t))
    return "this build of Node compresses pointers";
  if (read_constant(target, "v8dbg_class_JSFunction__shared__SharedFunctionInfo") != layout->version->function_shared)
    return reason("this build of V8 %d.%d lays its objects out in an unknown way", major, minor);
  return NULL;
}
