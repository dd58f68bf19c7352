#include "stacks/v8/versions.h"

// What several rows share, named after the first that has it.
#define FUNCTIONS_10_1                                                                                                 \
  .function_shared = 24, .shared = {.name = 16, .script = 32, .length = 40}, .scope = {.flags = 12, .locals = 32}
#define OPCODES_10_1                                                                                                   \
  .sizes = "111112345562121111124422232221112333422442443443334444452333333333333333"                                  \
           "333333333222211122255456534555644553333333322221441241434233331113222222"                                  \
           "222222222222222242335211112112454412211111111111111111",                                                   \
  .scalable_operands = "000001234231010000013311121110000222311331331332223333331222222222222222"                      \
                       "222222222111100011144345423442322442222222211110220120222122220002111111"                      \
                       "111111111111111131224100001001343301100000000000000000"
#define CODE_10_1                                                                                                      \
  .code = {.data = 16, .positions = 24, .flags = 48, .size = 40, .header = 128, .regexp_kind = 3},                     \
  .deopt = {.literals = 2, .shared = 6, .inlinings = 7}
#define TRANSLATION_10_1                                                                                               \
  .translation = {.operand_counts = "2103113131111111115334111112",                                                    \
                  .begin = 3,                                                                                          \
                  .interpreted = 18,                                                                                   \
                  .continuation = 19,                                                                                  \
                  .is_plain = true}
#define CODE_12_4                                                                                                      \
  .code = {.data = 8, .positions = 16, .flags = 48, .size = 52, .stream = 32, .start = 40, .regexp_kind = 3},          \
  .deopt = {.literals = 2, .shared = 6, .inlinings = 7}
#define FUNCTIONS_12_9                                                                                                 \
  .function_shared = 32, .shared = {.name = 24, .script = 40, .length = 48},                                           \
  .scope = {.flags = 8, .positions = 32, .locals = 48}
#define CODE_13_6                                                                                                      \
  .code = {.data = 8, .positions = 16, .flags = 52, .size = 56, .stream = 32, .start = 40, .regexp_kind = 3},          \
  .deopt = {.literals = 3, .shared = 7, .inlinings = 8}
#define TRANSLATION_13_6                                                                                               \
  .translation = {.operand_counts = "643321343331003311101111111111111111101111121",                                   \
                  .begin = 14,                                                                                         \
                  .interpreted = 0,                                                                                    \
                  .continuation = 2},                                                                                  \
  .safepoint_count = 4

static const V8Version versions[] = {
    // Node 18.0 to 18.2
    {.major = 10,
     .minor = 1,
     .isolate = {.self = 17520, .exit_fp = 112, .vm_state = 160, .fast_call_fp = 256, .fast_call_pc = 264},
     FUNCTIONS_10_1,
     .script_source_url = 104,
     .bytecode = {.positions = 32, .data = 54, OPCODES_10_1},
     CODE_10_1,
     TRANSLATION_10_1},
    // Node 18
    {.major = 10,
     .minor = 2,
     .isolate = {.self = 17608, .exit_fp = 112, .vm_state = 160, .fast_call_fp = 256, .fast_call_pc = 264},
     FUNCTIONS_10_1,
     .script_source_url = 104,
     .bytecode = {.positions = 32, .data = 56, OPCODES_10_1},
     CODE_10_1,
     TRANSLATION_10_1},
    // Node 20
    {.major = 11,
     .minor = 3,
     .isolate = {.self = 272, .exit_fp = 112, .vm_state = 160, .fast_call_fp = 232, .fast_call_pc = 240},
     FUNCTIONS_10_1,
     .script_source_url = 112,
     .bytecode = {.positions = 32,
                  .data = 54,
                  .sizes = "111112345562121111124422232221112333422442443443334445453333333333333333"
                           "333333332222111222455456534555644553333333322221541241434233331114222222"
                           "222222222222222242335211112112454412211111111111111111",
                  .scalable_operands = "000001234231010000013311121110000222311331331332223333332222222222222222"
                                       "222222221111000111344345423442322442222222211110220120222122220003111111"
                                       "111111111111111131224100001001343301100000000000000000"},
     .code = {.data = 16, .positions = 24, .flags = 48, .size = 56, .stream = 32, .start = 40, .regexp_kind = 3},
     .deopt = {.literals = 2, .shared = 6, .inlinings = 7},
     .translation =
         {.operand_counts = "103311313111112111111115333401111121", .begin = 2, .interpreted = 23, .continuation = 25}},
    // Node 22
    {.major = 12,
     .minor = 4,
     .isolate = {.self = 368, .exit_fp = -96, .vm_state = 72, .fast_call_fp = 240, .fast_call_pc = 248},
     .function_shared = 32,
     .shared = {.name = 16, .script = 32, .length = 40},
     .scope = {.flags = 12, .locals = 32},
     .script_source_url = 112,
     .bytecode = {.positions = 24,
                  .data = 64,
                  .sizes = "111112345562121111124422232221112333424224424434435334445453333333333333"
                           "333333333332222111222455456534555644553333333331222115412414342333311142"
                           "22222222222222222222242335211112112454412211111111111111111",
                  .scalable_operands = "000001234231010000013311121110000222313113313313324223333332222222222222"
                                       "222222222221111000111344345423442322442222222220111002201202221222200031"
                                       "11111111111111111111131224100001001343301100000000000000000"},
     CODE_12_4,
     .translation = {.operand_counts = "5333213432103311111111111111111101111121",
                     .begin = 12,
                     .interpreted = 0,
                     .continuation = 2}},
    // Node 23
    {.major = 12,
     .minor = 9,
     .isolate = {.self = 368, .exit_fp = -96, .vm_state = 72, .fast_call_fp = 240, .fast_call_pc = 248},
     FUNCTIONS_12_9,
     .script_source_url = 112,
     .bytecode = {.positions = 24,
                  .data = 64,
                  .sizes = "111112345562121111124422232221112333424224424434435334445453333333333333"
                           "333333333332222112222455456534555644553333333331222115412414342333311142"
                           "222222222422222222222244235211112112454412211111111111111111",
                  .scalable_operands = "000001234231010000013311121110000222313113313313324223333332222222222222"
                                       "222222222221111001111344345423442322442222222220111002201202221222200031"
                                       "111111111311111111111133124100001001343301100000000000000000"},
     CODE_12_4,
     .translation = {.operand_counts = "53332134332100331111111111111111111101111121",
                     .begin = 14,
                     .interpreted = 0,
                     .continuation = 2}},
    // Node 24
    {.major = 13,
     .minor = 6,
     .isolate = {.self = 416,
                 .exit_fp = -96,
                 .vm_state = 72,
                 .fast_call_fp = 296,
                 .fast_call_pc = 288,
                 .entry_saves_fast_call = true},
     FUNCTIONS_12_9,
     .script_source_url = 112,
     .bytecode = {.positions = 24,
                  .data = 64,
                  .sizes = "111112345562121111124442222322211123334242244424443443533444545333333333"
                           "333333333333333222211222245545653455564455333333333122211541241434233331"
                           "1142222222222422222222222244235211112112454412211111111111111111",
                  .scalable_operands = "000001234231010000013331111211100002223131133313331332422333333222222222"
                                       "222222222222222111100111134434542344232244222222222011100220120222122220"
                                       "0031111111111311111111111133124100001001343301100000000000000000"},
     CODE_13_6,
     TRANSLATION_13_6},
    // Node 25
    {.major = 14,
     .minor = 1,
     .isolate = {.self = 424,
                 .exit_fp = -96,
                 .vm_state = 72,
                 .fast_call_fp = 304,
                 .fast_call_pc = 296,
                 .entry_saves_fast_call = true},
     FUNCTIONS_12_9,
     .script_source_url = 112,
     .bytecode = {.positions = 24,
                  .data = 64,
                  .sizes = "111112345562121111124442222322211123334242244424443443533444545233333333"
                           "333343333333333332222112222455456534555644553333333331222115412414342333"
                           "33111422222222224222222222222442352411112112454412211111111111111111",
                  .scalable_operands = "000001234231010000013331111211100002223131133313331332422333333122222222"
                                       "222222222222222221111001111344345423442322442222222220111002201202221222"
                                       "22000311111111113111111111111331241300001001343301100000000000000000"},
     CODE_13_6,
     TRANSLATION_13_6,
     .unsigned_code_offsets = true},
    // Node 26
    {.major = 14,
     .minor = 6,
     .isolate = {.self = 424,
                 .exit_fp = -96,
                 .vm_state = 72,
                 .fast_call_fp = 304,
                 .fast_call_pc = 296,
                 .entry_saves_fast_call = true},
     FUNCTIONS_12_9,
     .script_source_url = 112,
     .bytecode = {.positions = 24,
                  .data = 64,
                  .sizes = "111112345562121111124442222322211123334242244424443443533444545333333333"
                           "333343333333333332222112222455456534555644553444444331222115412414342333"
                           "33111422222222224222222222222442352511112112454412211111111111111111",
                  .scalable_operands = "000001234231010000013331111211100002223131133313331332422333333222222222"
                                       "222222222222222221111001111344345423442322442111111220111002201202221222"
                                       "22000311111111113111111111111331241400001001343301000000000000000000"},
     .code = {.data = 8, .positions = 16, .flags = 52, .size = 56, .stream = 32, .start = 40, .regexp_kind = 4},
     .deopt = {.literals = 3, .shared = 7, .inlinings = 8},
     TRANSLATION_13_6,
     .unsigned_code_offsets = true},
};

const V8Version *v8_version_find(int major, int minor) {
  for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
    if (versions[i].major == major && versions[i].minor == minor)
      return &versions[i];
  return NULL;
}
