// Holds back the episodes that may be a server's boot, as only a listen that follows them shows that they were.
#pragma once

#include "preload/shared.h"
#include "record/scribe/episode.h"

typedef struct Boot Boot;

// `loop_id` and `context` are those of episode_report.
Boot *boot_new(const SharedThread *slot, uint32_t (*loop_id)(void *context), void *context);
void boot_free(Boot *boot);

// As episode_report, now or later. An episode that has ended may be left without its moments.
void boot_report(Boot *boot, Episode *episode, const Outcome *outcome, const LoopFacts *facts);
// Reports those whose stage is known by then; with UINT64_MAX, all.
void boot_flush(Boot *boot, uint64_t now_ns);
