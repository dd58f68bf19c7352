#include "stacks/runtimes.h"

#include "stacks/cpython/reader.h"
#include "stacks/v8/reader.h"

const RuntimeReader *const runtime_readers[] = {
    &v8_reader,
    &cpython_reader,
    NULL,
};
