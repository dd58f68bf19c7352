// What a Target is made of, for the readers of native stacks.
#pragma once

#include "stacks/native/address_space.h"

Process *target_process(const Target *target);
AddressSpace *target_address_space(const Target *target);
