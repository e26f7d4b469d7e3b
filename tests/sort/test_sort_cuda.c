#include "sort/keys.h"
#include "support/graphs.h"

/* Each strategy's first use in the process is the captured one. */
TEST(every_strategy_replays_on_changed_data) {
  const int64_t shapes[][3] = {{1, 800000, 800000}, {70, 9000, 9000},  {500, 30, 30},
                               {1, 5000, 5000},     {2, 50000, 50000}, {200, 1000, 5},
                               {2, 90000, 300},     {1, 300000, 3000}, {1, 90000, 5000}};
  Random random = {8};
  for (int i = 0; i < 2 * LENGTH(shapes); ++i) {
    SortJob job = sort_job_new(i % 2 ? FLOAT16 : FLOAT32, 2, shapes[i / 2]);
    job.options.k = shapes[i / 2][2];
    SortCall call = sort_call_new(&job);
    begin_capture();
    assert_ok(sort_call_run(&call));
    cudaGraphExec_t graph = end_capture();
    assert_untouched(call.indices);
    for (int replay = 0; replay < 2; ++replay) {
      fill_keys(&job, replay ? CROWDED : SPREAD, &random);
      tensor_write_bits(call.input, job.bits);
      assert_cuda(cudaGraphLaunch(graph, stream));
      assert_sorted(&call, &job, NULL);
    }
    assert_cuda(cudaGraphExecDestroy(graph));
    sort_call_free(&call);
    sort_job_free(&job);
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_strategy_replays_on_changed_data),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
