// CPython 3.10, as print_row.py prints it.
// clang-format off
#include "stacks/cpython/layout.h"

static const Instruction instructions[] = {
    {0}, {FLOW_BRANCH, 0, 0, -1, -1, 0, 0, 0}, {FLOW_BRANCH, 0, 0, -2, -2, 0, 0, 0},
    {FLOW_BRANCH, 0, 0, 0, -1, 0, 0, 0}, {FLOW_BRANCH, 0, 1, -1, 1, 0, 0, 0}, {FLOW_BRANCH, 0, 1, 5, 0, 0, 0, 0},
    {FLOW_BRANCH, 0, 1, 6, 0, 0, 0, 0}, {FLOW_CALL, 0, 0, 0, -1, -1, 0, 0}, {FLOW_CALL, 0, 0, 0, -1, 0, -1, 1},
    {FLOW_CALL, 0, 0, 0, 0, -1, 0, 0}, {FLOW_END, 0, 0, 0, -1, 0, 0, 0}, {FLOW_END, 0, 0, 0, -3, 0, 0, 0},
    {FLOW_END, 0, 0, 0, 0, -1, 0, 0}, {FLOW_JUMP, 0, 0, 0, 0, 0, 0, 0}, {FLOW_JUMP, 0, 1, 0, 0, 0, 0, 0},
    {FLOW_NEXT, 0, 0, 0, -1, 0, -1, 15}, {FLOW_NEXT, 0, 0, 0, -1, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, -1, 1, 0, 0},
    {FLOW_NEXT, 0, 0, 0, -2, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, -3, 0, 0, 0}, {FLOW_NEXT, 0, 0, 0, -7, 0, 0, 0},
    {FLOW_NEXT, 0, 0, 0, 0, -1, 0, 0}, {FLOW_NEXT, 0, 0, 0, 0, 0, -1, 4}, {FLOW_NEXT, 0, 0, 0, 0, 0, 0, 0},
    {FLOW_NEXT, 0, 0, 0, 1, -1, 0, 0}, {FLOW_NEXT, 0, 0, 0, 1, -2, 0, 0}, {FLOW_NEXT, 0, 0, 0, 1, 0, 0, 0},
    {FLOW_NEXT, 0, 0, 0, 2, 0, 0, 0}, {FLOW_PREFIX, 0, 0, 0, 0, 0, 0, 0}, {FLOW_UNPACK, 0, 0, 0, 0, 1, 0, 0},
    {FLOW_WITH, 0, 1, 6, 1, 0, 0, 0},
};

const Layout python_3_10 = {
    .minor = 10,
    .interpreter = {.interpreters = 32, .threads = 8, .gc = 616, .gc_collecting = 200},
    .gil_holder = 568, .gil = 352, .tuple_items = 24, .function_code = 48, .type_dict_offset = 288,
    .lock = {.last_holder = 8, .locked = 16, .switches = 24},
    .thread = {.previous = 0, .next = 8, .interpreter = 16, .frame = 24, .c_frame = 48, .context = 240, .id = 256,
        .pthread = 176},
    .c_frame = {.previous = 8},
    .frame = {.previous = 24, .code = 32, .last_index = 96, .locals = 352},
    .code = {.file = 104, .name = 112, .flags = 36, .first_line = 40, .line_table = 120, .constants = 56, .names = 64,
        .local_names = 72, .stack_size = 32, .local_count = 28, .cell_names = 88, .free_names = 80,
        .bytecode_object = 48, .size = 128},
    .string = {.ascii_data = 48, .compact_data = 72},
    .instructions = instructions,
    .instruction_of = {0, 16, 23, 23, 26, 27, 23, 0, 0, 23, 23, 23, 23, 0, 0, 23, 16, 16, 0, 16, 16, 0, 16, 16, 16, 16,
        16, 16, 16, 16, 26, 26, 26, 27, 23, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 26, 23, 26, 26, 0, 20, 16, 16, 16,
        0, 16, 19, 18, 16, 16, 16, 16, 16, 16, 23, 23, 16, 26, 16, 23, 26, 16, 16, 16, 16, 16, 0, 0, 23, 10, 16, 23, 23,
        23, 0, 19, 16, 23, 17, 4, 29, 18, 16, 16, 23, 23, 26, 26, 24, 24, 24, 25, 23, 16, 16, 26, 14, 3, 3, 13, 1, 1,
        26, 16, 16, 11, 0, 2, 6, 0, 26, 16, 23, 0, 0, 23, 12, 9, 15, 24, 0, 26, 26, 16, 23, 0, 0, 7, 8, 30, 28, 16, 16,
        18, 26, 0, 0, 0, 16, 0, 5, 22, 21, 24, 0, 0, 26, 7, 16, 16, 16, 16, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
        0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
        0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
        0},
};
