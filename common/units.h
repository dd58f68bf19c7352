// Times are nanoseconds in a uint64_t everywhere.
#pragma once

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL
