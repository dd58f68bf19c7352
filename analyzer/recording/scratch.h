// A third of the time that cJSON takes over a short line goes to malloc and free. A tree that is made between these two
// calls lies in a buffer of the thread's own instead, as far as it fits. Delete it on the same thread.
#pragma once

#include <cJSON.h>

void json_scratch_begin(void);
void json_scratch_end(void);
// cJSON_Delete for the latest such tree, if nothing has been added to it since. One that fitted needs no walk.
void json_scratch_delete(cJSON *tree);
