#include "stacks/runtimes.h"

#include "stacks/cpython/reader.h"

const RuntimeReader *const runtime_readers[] = {
    &cpython_reader,
    NULL,
};
