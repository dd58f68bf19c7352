// CPython 3.11, as print_row.py prints it.
// clang-format off
#include "stacks/cpython/layout.h"

static const Instruction instructions[] = {
    {0}, {FLOW_BRANCH, 0, -1, -1, -1, 0, 0, 0}, {FLOW_BRANCH, 0, 1, -1, -1, 0, 0, 0},
    {FLOW_BRANCH, 0, 1, -1, 0, 0, 0, 0}, {FLOW_BRANCH, 0, 1, -1, 1, 0, 0, 0}, {FLOW_BRANCH, 0, 1, 0, -1, 0, 0, 0},
    {FLOW_CALL, 0, 0, 0, -2, 0, -1, 1}, {FLOW_CALL, 4, 0, 0, -1, 0, 0, 0}, {FLOW_END, 0, 0, 0, -1, 0, 0, 0},
    {FLOW_END, 0, 0, 0, 0, -1, 0, 0}, {FLOW_JUMP, 0, -1, 0, 0, 0, 0, 0}, {FLOW_JUMP, 0, 1, 0, 0, 0, 0, 0},
    {FLOW_NEXT, 0, 0, 0, -1, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, -2, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, 0, -1, 0, 0},
    {FLOW_NEXT, 0, 0, 0, 0, 0, -1, 15}, {FLOW_NEXT, 0, 0, 0, 0, 0, -1, 4}, {FLOW_NEXT, 0, 0, 0, 0, 0, 0, 0},
    {FLOW_NEXT, 0, 0, 0, 1, -1, 0, 0}, {FLOW_NEXT, 0, 0, 0, 1, -2, 0, 0}, {FLOW_NEXT, 0, 0, 0, 1, 0, 0, 0},
    {FLOW_NEXT, 1, 0, 0, -1, 0, 0, 0}, {FLOW_NEXT, 1, 0, 0, -1, 1, 0, 0}, {FLOW_NEXT, 1, 0, 0, -3, 0, 0, 0},
    {FLOW_NEXT, 10, 0, 0, 1, 0, 0, 0}, {FLOW_NEXT, 2, 0, 0, -1, 0, 0, 0}, {FLOW_NEXT, 4, 0, 0, -1, 0, 0, 0},
    {FLOW_NEXT, 4, 0, 0, -2, 0, 0, 0}, {FLOW_NEXT, 4, 0, 0, 0, 0, 0, 0}, {FLOW_NEXT, 5, 0, 0, 1, 0, 1, 1},
    {FLOW_PRECALL, 1, 0, 0, 0, -1, 0, 0}, {FLOW_PREFIX, 0, 0, 0, 0, 0, 0, 0}, {FLOW_UNPACK, 0, 0, 0, 0, 1, 0, 0},
    {FLOW_WITH, 0, 0, 0, 1, 0, 0, 0},
};

const Layout python_3_11 = {
    .minor = 11,
    .interpreter = {.interpreters = 40, .threads = 16, .gc = 648, .gc_collecting = 200},
    .gil_holder = 576, .gil = 360, .tuple_items = 24, .function_code = 48, .type_shared_keys = 872,
    .lock = {.last_holder = 8, .locked = 16, .switches = 24},
    .thread = {.previous = 0, .next = 8, .interpreter = 16, .c_frame = 56, .context = 224, .id = 240, .pthread = 152},
    .c_frame = {.previous = 16, .frame = 8},
    .frame = {.previous = 48, .code = 32, .instruction = 56, .locals = 72},
    .code = {.file = 112, .name = 120, .qualified_name = 128, .flags = 48, .first_line = 72, .line_table = 136,
        .exception_table = 40, .constants = 24, .names = 32, .local_names = 96, .stack_size = 68, .local_count = 76,
        .size = 184},
    .string = {.ascii_data = 48, .compact_data = 72},
    .instructions = instructions,
    .instruction_of = {17, 12, 20, 21, 21, 21, 21, 21, 21, 17, 17, 17, 17, 21, 21, 17, 21, 26, 26, 26, 26, 26, 7, 7, 7,
        26, 25, 25, 25, 25, 20, 20, 20, 20, 31, 20, 17, 17, 10, 28, 28, 28, 28, 28, 20, 20, 20, 29, 29, 20, 17, 20, 20,
        33, 13, 29, 24, 24, 24, 24, 23, 13, 24, 24, 30, 30, 30, 30, 17, 17, 12, 20, 30, 30, 20, 20, 30, 30, 30, 30, 30,
        30, 17, 8, 12, 17, 17, 17, 12, 12, 12, 17, 22, 4, 32, 27, 12, 12, 17, 17, 20, 20, 18, 18, 18, 19, 28, 25, 12,
        20, 11, 5, 5, 30, 2, 2, 29, 12, 12, 8, 20, 30, 21, 3, 20, 12, 17, 30, 2, 2, 9, 17, 15, 18, 10, 17, 20, 20, 12,
        17, 10, 30, 6, 30, 31, 12, 12, 13, 20, 17, 17, 17, 13, 27, 27, 16, 14, 18, 27, 27, 24, 12, 12, 12, 12, 12, 30,
        12, 23, 23, 23, 7, 17, 1, 1, 1, 1, 22, 22, 22, 22, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
        0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
        0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
};
