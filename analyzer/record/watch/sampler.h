// Takes one thread's samples, by the gentlest means that its state allows, and posts them to its journal.
#pragma once

#include "record/watch/watch.h"

typedef struct Sampler Sampler;

Sampler *sampler_new(Watch *watch);
void sampler_free(Sampler *sampler);

// Whether it waits for the thread to stop.
bool sampler_is_busy(const Sampler *sampler);

// Whether the last sample is to be tried again, straight away.
bool sampler_has_missed(const Sampler *sampler);
void sampler_give_up(Sampler *sampler);

// The sample is dropped for any of the stretches that has ended meanwhile.
void sampler_take_sighting(Sampler *sampler, const Stretch stretches[KEY_COUNT]);
