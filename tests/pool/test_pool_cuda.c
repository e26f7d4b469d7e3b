#include "pool/job.h"
#include "support/graphs.h"

/* Each strategy's first use in the process is the captured one. */
TEST(every_strategy_replays_on_changed_data) {
  /* The shape, the kernel and the stride. */
  const int64_t cases[][6] = {
      {2, 3, 30, 30, 3, 2}, {2, 3, 30, 30, 5, 1}, {2, 30, 7, 7, 7, 7}, {1, 2, 300, 300, 300, 300}};
  Random random = {8};
  for (int i = 0; i < LENGTH(cases); ++i) {
    PoolJob job = pool_job_new(FLOAT32, 4, cases[i], cases[i][4], cases[i][5], 0);
    PoolCall call = pool_call_new(&job);
    begin_capture();
    assert_ok(pool_call_run(&call));
    cudaGraphExec_t graph = end_capture();
    assert_untouched(call.output);
    for (int replay = 0; replay < 2; ++replay) {
      fill_values(&job, 0, &random);
      tensor_write(call.input, job.values);
      assert_cuda(cudaGraphLaunch(graph, stream));
      assert_pooled(&call, &job);
    }
    assert_cuda(cudaGraphExecDestroy(graph));
    pool_call_free(&call);
    pool_job_free(&job);
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_strategy_replays_on_changed_data),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
