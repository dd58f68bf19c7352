// The recorder's side of libuv's thread pool: reads what the library keeps (preload/pool/shared.h), and trusts none
// of it.
#pragma once

#include "record/observer.h"

extern const Observer LIBUV_OBSERVER;
