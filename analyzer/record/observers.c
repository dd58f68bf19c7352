#include "record/observer.h"
#include "record/pool/observer.h"

const Observer *const OBSERVERS[] = {&LIBUV_OBSERVER, NULL};
