#include "record/executor/observer.h"
#include "record/pool/observer.h"

const Observer *const OBSERVERS[] = {&LIBUV_OBSERVER, &EXECUTOR_OBSERVER, NULL};
