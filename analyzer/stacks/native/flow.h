// Tells a loop's last callback from the clean-up after it, by whether the machine code leads back to the loop's wait.
#pragma once

#include "stacks/answer.h"
#include "stacks/native/walk.h"

// Only the naming thread may call it.
Answer flow_leads_back(const Walk *wait, const Stack *sample);
