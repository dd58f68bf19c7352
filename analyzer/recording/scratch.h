// A third of the time that cJSON takes over a short line goes to malloc and free. A tree that is made between these two
// calls lies in a buffer of the thread's own instead, as far as it fits. Delete it on the same thread.
#pragma once

void json_scratch_begin(void);
void json_scratch_end(void);
