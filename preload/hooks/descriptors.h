#pragma once

// Call before fds from first to last are closed or replaced.
void descriptors_forget(unsigned first, unsigned last);
