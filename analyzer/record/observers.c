#include "record/observer.h"

const Observer *const OBSERVERS[] = {NULL};
