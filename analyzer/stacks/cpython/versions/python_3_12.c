// CPython 3.12, as print_row.py prints it.
// clang-format off
#include "stacks/cpython/layout.h"

static const Instruction instructions[] = {
    {0}, {FLOW_BRANCH, 0, 1, -1, -1, 0, 0, 0}, {FLOW_BRANCH, 1, 1, 0, 0, 0, 0, 0}, {FLOW_BRANCH, 1, 1, 1, 1, 0, 0, 0},
    {FLOW_CALL, 0, 0, 0, -2, 0, -1, 1}, {FLOW_CALL, 3, 0, 0, -1, -1, 0, 0}, {FLOW_END, 0, 0, 0, -1, 0, 0, 0},
    {FLOW_END, 0, 0, 0, 0, -1, 0, 0}, {FLOW_END, 0, 0, 0, 0, 0, 0, 0}, {FLOW_JUMP, 0, -1, 0, 0, 0, 0, 0},
    {FLOW_JUMP, 0, 1, 0, 0, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, -1, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, -2, 0, 0, 0},
    {FLOW_NEXT, 0, 0, 0, -4, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, 0, -1, 0, 0}, {FLOW_NEXT, 0, 0, 0, 0, 0, -1, 15},
    {FLOW_NEXT, 0, 0, 0, 0, 0, -1, 4}, {FLOW_NEXT, 0, 0, 0, 0, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, 1, -1, 0, 0},
    {FLOW_NEXT, 0, 0, 0, 1, -2, 0, 0}, {FLOW_NEXT, 0, 0, 0, 1, 0, 0, 0}, {FLOW_NEXT, 1, 0, 0, -1, 0, 0, 0},
    {FLOW_NEXT, 1, 0, 0, -1, 1, 0, 0}, {FLOW_NEXT, 1, 0, 0, -2, 0, 1, 1}, {FLOW_NEXT, 1, 0, 0, -3, 0, 0, 0},
    {FLOW_NEXT, 4, 0, 0, -2, 0, 0, 0}, {FLOW_NEXT, 4, 0, 0, 1, 0, 1, 1}, {FLOW_NEXT, 9, 0, 0, 0, 0, 1, 1},
    {FLOW_PREFIX, 0, 0, 0, 0, 0, 0, 0}, {FLOW_UNPACK, 0, 0, 0, 0, 1, 0, 0}, {FLOW_WITH, 0, 0, 0, 1, 0, 0, 0},
};

const Layout python_3_12 = {
    .minor = 12,
    .interpreter = {.interpreters = 40, .threads = 72, .gc = 112, .gil = 384, .gc_collecting = 200},
    .tuple_items = 24, .function_code = 48, .type_shared_keys = 880,
    .lock = {.last_holder = 8, .locked = 16, .switches = 24},
    .thread = {.previous = 0, .next = 8, .interpreter = 16, .c_frame = 56, .context = 208, .status = 24, .id = 224,
        .pthread = 136, .status_active = 16},
    .c_frame = {.frame = 0},
    .frame = {.previous = 8, .code = 0, .instruction = 56, .owner = 70, .locals = 72},
    .code = {.file = 112, .name = 120, .qualified_name = 128, .flags = 48, .first_line = 68, .line_table = 136,
        .exception_table = 40, .constants = 24, .names = 32, .local_names = 96, .stack_size = 64, .local_count = 72,
        .size = 192},
    .string = {.ascii_data = 40, .compact_data = 56},
    .instructions = instructions,
    .instruction_of = {17, 11, 20, 11, 12, 11, 21, 21, 21, 17, 21, 17, 17, 21, 21, 17, 21, 17, 21, 21, 21, 21, 21, 5, 5,
        21, 12, 13, 5, 5, 20, 20, 20, 20, 5, 20, 17, 17, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 20, 17, 20, 20, 30, 12, 11, 5,
        21, 21, 21, 24, 12, 3, 3, 3, 3, 23, 23, 17, 17, 27, 20, 27, 27, 20, 20, 27, 27, 27, 27, 27, 27, 27, 6, 20, 17,
        20, 20, 20, 11, 11, 17, 22, 3, 29, 25, 11, 11, 17, 17, 20, 20, 18, 18, 18, 19, 27, 21, 11, 20, 10, 26, 26, 25,
        1, 1, 26, 11, 11, 6, 20, 8, 21, 2, 20, 11, 17, 20, 1, 1, 7, 17, 15, 18, 9, 17, 20, 20, 11, 17, 9, 23, 4, 20, 28,
        11, 11, 12, 25, 17, 17, 17, 12, 25, 11, 16, 14, 18, 11, 24, 24, 22, 11, 11, 11, 11, 22, 22, 2, 0, 0, 5, 17, 17,
        11, 17, 17, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
        0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
        0, 0, 0, 0, 0, 0, 0, 0, 0},
};
