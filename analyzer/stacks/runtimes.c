#include "stacks/runtimes.h"

const RuntimeReader *const runtime_readers[] = {
    NULL,
};
