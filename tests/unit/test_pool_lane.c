// A lane gives back each job's time of submission, checked against a plain array of every job.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "common/units.h"
#include "preload/pool/lane.h"

typedef struct {
  uint64_t submitted_ns;
  uint32_t signature;
  bool is_cancelled;
} Job;

typedef struct {
  uint32_t count;
  uint32_t most_queued;
  uint32_t signatures;
  uint64_t longest_pause_ns;
  uint64_t error_ns; // allowed, besides a two-hundredth of the wait
} Traffic;

// A job's node is its index, plus one.
static void start_job(Lane *lane, const Job *jobs, uint32_t index, uint64_t now_ns, uint64_t error_ns) {
  Batch job = lane_pop(lane, index + 1, now_ns);
  uint64_t true_ns = jobs[index].submitted_ns;
  uint64_t allowed_ns = error_ns ? error_ns + (now_ns - true_ns) / 200 : 0;
  assert_in_range(job.first_ns, true_ns - allowed_ns, true_ns + allowed_ns);
  assert_true(error_ns || job.signature == jobs[index].signature);
}

static void play(Traffic traffic) {
  g_autoptr(GRand) random = g_rand_new_with_seed(traffic.most_queued);
  g_autofree Lane *lane = g_new0(Lane, 1);
  g_autofree Job *jobs = g_new0(Job, traffic.count);
  uint64_t now_ns = NS_PER_S, queued = 0;
  for (uint32_t front = 0, end = 0; front < traffic.count; now_ns += g_rand_int(random) % traffic.longest_pause_ns) {
    uint32_t victim = front < end ? front + g_rand_int(random) % (end - front) : front;
    if (victim < end && !jobs[victim].is_cancelled && g_rand_int(random) % 16 == 0) {
      assert_true(lane_remove(lane, victim + 1, &(Batch){0}));
      jobs[victim].is_cancelled = true;
      queued--;
    } else if (end < traffic.count && queued < traffic.most_queued) {
      jobs[end] = (Job){now_ns, 1 + g_rand_int(random) % traffic.signatures, false};
      lane_push(lane, &(Batch){end + 1, now_ns, now_ns, .jobs = 1, .kind = 1, .signature = jobs[end].signature});
      end++, queued++;
    } else if (!jobs[front++].is_cancelled) {
      start_job(lane, jobs, front - 1, now_ns, traffic.error_ns);
      queued--;
    }
    assert_int_equal(lane->queued, queued);
  }
}

static void knows_each_job_of_a_short_queue(G_GNUC_UNUSED void **state) {
  play((Traffic){50000, 3, 5, 1000, 0});
  play((Traffic){50000, BATCH_COUNT * 3 / 4, 5, 1000, 0});
}

static void stays_close_in_a_long_queue(G_GNUC_UNUSED void **state) {
  play((Traffic){200000, 50000, 1, 1000, 500 * NS_PER_US});
  play((Traffic){200000, 200000, 5, 1000, 500 * NS_PER_US});
  play((Traffic){100000, 20000, 5, NS_PER_MS, 10 * NS_PER_MS});
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(knows_each_job_of_a_short_queue),
                                     cmocka_unit_test(stays_close_in_a_long_queue)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
