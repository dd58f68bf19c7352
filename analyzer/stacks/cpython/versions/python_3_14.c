// CPython 3.14, as print_row.py prints it.
// clang-format off
#include "stacks/cpython/layout.h"

static const Instruction instructions[] = {
    {0}, {FLOW_BRANCH, 1, 1, -1, -1, 0, 0, 0}, {FLOW_BRANCH, 1, 1, 0, 0, 0, 0, 0}, {FLOW_BRANCH, 1, 1, 1, 1, 0, 0, 0},
    {FLOW_CALL, 0, 0, 0, -3, 0, 0, 0}, {FLOW_CALL, 3, 0, 0, -1, -1, 0, 0}, {FLOW_CALL, 3, 0, 0, -2, -1, 0, 0},
    {FLOW_END, 0, 0, 0, -1, 0, 0, 0}, {FLOW_END, 0, 0, 0, 0, -1, 0, 0}, {FLOW_END, 0, 0, 0, 0, 0, 0, 0},
    {FLOW_JUMP, 0, -1, 0, 0, 0, 0, 0}, {FLOW_JUMP, 0, 1, 0, 0, 0, 0, 0}, {FLOW_JUMP, 1, -1, 0, 0, 0, 0, 0},
    {FLOW_NEXT, 0, 0, 0, -1, 0, -1, 1}, {FLOW_NEXT, 0, 0, 0, -1, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, -2, 0, 0, 0},
    {FLOW_NEXT, 0, 0, 0, -4, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, 0, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, 1, -1, 0, 0},
    {FLOW_NEXT, 0, 0, 0, 1, -2, 0, 0}, {FLOW_NEXT, 0, 0, 0, 1, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, 2, 0, 0, 0},
    {FLOW_NEXT, 1, 0, 0, -1, 0, 0, 0}, {FLOW_NEXT, 1, 0, 0, -1, 1, 0, 0}, {FLOW_NEXT, 1, 0, 0, -2, 0, 1, 1},
    {FLOW_NEXT, 1, 0, 0, -3, 0, 0, 0}, {FLOW_NEXT, 3, 0, 0, 0, 0, 0, 0}, {FLOW_NEXT, 4, 0, 0, -2, 0, 0, 0},
    {FLOW_NEXT, 4, 0, 0, 1, 0, 1, 1}, {FLOW_NEXT, 5, 0, 0, -1, 0, 0, 0}, {FLOW_NEXT, 9, 0, 0, 0, 0, 1, 1},
    {FLOW_PREFIX, 0, 0, 0, 0, 0, 0, 0}, {FLOW_UNPACK, 0, 0, 0, 0, 1, 0, 0},
};

const Layout python_3_14 = {
    .minor = 14,
    .published = {.interpreters = 40, .threads = 72, .gc = 88, .gc_collecting = 656, .gil = 120},
    .tuple_items = 32, .function_code = 48, .type_shared_keys = 880,
    .lock = {.last_holder = 8, .locked = 16, .switches = 24},
    .thread = {.previous = 0, .next = 8, .interpreter = 16, .frame = 72, .context = 208, .status = 32, .id = 224,
        .pthread = 152, .status_active = 16},
    .frame = {.previous = 8, .code = 0, .instruction = 56, .owner = 74, .locals = 80},
    .code = {.file = 112, .name = 120, .qualified_name = 128, .flags = 48, .first_line = 68, .line_table = 136,
        .exception_table = 40, .constants = 24, .names = 32, .local_names = 96, .stack_size = 64, .local_count = 72,
        .size = 208},
    .string = {.ascii_data = 40, .compact_data = 56},
    .instructions = instructions,
    .instruction_of = {17, 15, 14, 29, 4, 17, 17, 14, 15, 14, 14, 14, 17, 14, 17, 20, 17, 17, 20, 17, 14, 20, 20, 17,
        20, 20, 20, 17, 17, 14, 14, 14, 20, 20, 20, 9, 17, 16, 25, 26, 17, 17, 17, 20, 29, 13, 18, 19, 18, 18, 18, 18,
        5, 17, 14, 6, 22, 22, 17, 20, 17, 14, 17, 17, 17, 17, 14, 14, 15, 31, 3, 17, 20, 14, 14, 12, 10, 11, 14, 14, 30,
        20, 20, 20, 20, 20, 20, 21, 20, 21, 17, 17, 28, 20, 20, 20, 24, 17, 15, 15, 1, 1, 1, 1, 8, 7, 2, 14, 14, 14, 27,
        14, 14, 17, 15, 14, 14, 17, 32, 23, 17, 0, 0, 0, 0, 0, 0, 0, 17, 29, 29, 29, 29, 29, 29, 29, 29, 29, 29, 29, 29,
        29, 29, 5, 5, 5, 5, 5, 5, 5, 5, 6, 6, 6, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 22, 22, 22, 22, 22, 3, 3, 3, 3, 12,
        12, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 20, 20, 28, 28, 24, 24, 17, 2, 27, 27, 27, 25, 25, 26,
        26, 26, 26, 26, 26, 23, 23, 23, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
        0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
};
