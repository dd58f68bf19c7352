#include "stacks/native/instructions.h"

#include "common/text.h"
#include "stacks/native/symbol_table.h"
#include "stacks/native/unwind.h"

#include <capstone.h>
#include <dlfcn.h>
#include <stdlib.h>

enum { LARGEST_FUNCTION = 256 << 10, STUB_SIZE = 16 };

// What follows a call of one of these is any other part of the function.
static const char NEVER_RETURN[] = "exit,_exit,_Exit,quick_exit,abort,err,errx,pthread_exit,__assert_fail,"
                                   "__stack_chk_fail,__cxa_throw,__cxa_rethrow,_Unwind_Resume";

#define CAPSTONE_FUNCTIONS(EACH)                                                                                       \
  EACH(cs_open) EACH(cs_option) EACH(cs_malloc) EACH(cs_disasm_iter) EACH(cs_insn_group) EACH(cs_free) EACH(cs_close)
#define DECLARE(name) __typeof__(name) *(name);
#define LOOK_UP(name) capstone.name = (__typeof__(name) *)dlsym(library, #name);
static struct { CAPSTONE_FUNCTIONS(DECLARE) } capstone;

// Its relocations take longer than all the rest of the recorder's start, and few runs need it.
static void *load_capstone(G_GNUC_UNUSED void *unused) {
  void *library = dlopen("libcapstone.so." G_STRINGIFY(CS_API_MAJOR), RTLD_NOW);
  if (library) {
    CAPSTONE_FUNCTIONS(LOOK_UP)
  }
  return library;
}

static Instruction describe(csh decoder, const cs_insn *decoded) {
  Instruction instruction = {.span = {decoded->address, decoded->size}, .is_padding = decoded->id == X86_INS_NOP};
  const cs_x86_op *operand = &decoded->detail->x86.operands[0];
  bool is_call = capstone.cs_insn_group(decoder, decoded, CS_GRP_CALL);
  if (capstone.cs_insn_group(decoder, decoded, CS_GRP_RET))
    instruction.course = GOES_OUT;
  if (decoded->id == X86_INS_UD2 || decoded->id == X86_INS_HLT)
    instruction.course = GOES_NOWHERE;
  if (!is_call && !capstone.cs_insn_group(decoder, decoded, CS_GRP_JUMP))
    return instruction;
  if (operand->type == X86_OP_IMM) {
    instruction.target = (uint64_t)operand->imm;
    instruction.course = decoded->id == X86_INS_JMP ? GOES_TO_TARGET : GOES_EITHER_WAY;
  } else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP) {
    instruction.target = decoded->address + decoded->size + (uint64_t)operand->mem.disp;
    instruction.course = GOES_OUT;
  } else {
    instruction.course = GOES_ANYWHERE;
  }
  if (is_call)
    instruction.course = GOES_AND_RETURNS;
  return instruction;
}

// Empty unless all of the code can be decoded.
static GArray *decode(const Binary *binary, Span code) {
  GArray *instructions = g_array_new(true, false, sizeof(Instruction));
  size_t size = code.size <= LARGEST_FUNCTION ? code.size : 0;
  g_autofree uint8_t *bytes = g_malloc(size);
  static GOnce loading = G_ONCE_INIT;
  csh decoder;
  if (!size || !g_once(&loading, load_capstone, NULL) || !binary_read(binary, code.address, bytes, size) ||
      capstone.cs_open(CS_ARCH_X86, CS_MODE_64, &decoder))
    return instructions;
  capstone.cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
  cs_insn *decoded = capstone.cs_malloc(decoder);
  for (const uint8_t *at = bytes; capstone.cs_disasm_iter(decoder, &at, &size, &code.address, decoded);) {
    Instruction instruction = describe(decoder, decoded);
    g_array_append_val(instructions, instruction);
  }
  capstone.cs_free(decoded, 1);
  capstone.cs_close(&decoder);
  if (size)
    g_array_set_size(instructions, 0);
  return instructions;
}

static int compare_with_address(const void *address, const void *instruction) {
  Span span = ((const Instruction *)instruction)->span;
  return span_holds(span, *(const uint64_t *)address) ? 0 : *(const uint64_t *)address < span.address ? -1 : 1;
}

static Instruction *find(GArray *instructions, uint64_t address) {
  return bsearch(&address, instructions->data, instructions->len, sizeof(Instruction), compare_with_address);
}

static bool never_returns(const Binary *binary, uint64_t callee) {
  g_autoptr(GArray) stub = decode(binary, (Span){callee, binary_is_stub(binary, callee) ? STUB_SIZE : 0});
  const Instruction *jump = (const Instruction *)stub->data;
  while (jump->span.size && jump->course == GOES_ON)
    jump++;
  g_autofree char *name = jump->course == GOES_OUT ? symbol_table_import(binary, jump->target) : NULL;
  return name && text_is_listed(name, NEVER_RETURN);
}

static GArray *decode_function(const Binary *binary, Span function) {
  GArray *instructions = decode(binary, function);
  for (Instruction *instruction = (Instruction *)instructions->data; instruction->span.size; instruction++) {
    bool jumps = instruction->course == GOES_EITHER_WAY || instruction->course == GOES_TO_TARGET;
    Instruction *target = jumps ? find(instructions, instruction->target) : NULL;
    if (target)
      target->is_jumped_to = true;
    if (instruction->course == GOES_AND_RETURNS && never_returns(binary, instruction->target))
      instruction->course = GOES_NOWHERE;
  }
  return instructions;
}

const Instruction *instruction_at(Binary *binary, uint64_t address) {
  Notes *notes = &binary->notes[NOTES_INSTRUCTIONS];
  if (!notes->data)
    *notes = (Notes){g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                     (GDestroyNotify)g_hash_table_unref};
  Span function = unwind_function_at(binary, address);
  if (!g_hash_table_contains(notes->data, (void *)function.address))
    g_hash_table_insert(notes->data, (void *)function.address, decode_function(binary, function));
  return find(g_hash_table_lookup(notes->data, (void *)function.address), address);
}
