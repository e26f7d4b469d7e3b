/* What only a program with its own CUDA runtime can check: graphs, foreign streams and memory. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "boxes/scenes.h"
#include "nms/job.h"
#include "nms/oracle.h"
#include "support/graphs.h"

static cudaGraphExec_t capture(const Call* call) {
  begin_capture();
  assert_ok(call_run(call));
  return end_capture();
}

static Job two_identical_boxes(void) {
  Job job = job_new(1, 2);
  job_set_box(&job, 0, 0, 0, 8, 8);
  job_set_box(&job, 1, 0, 0, 8, 8);
  return job;
}

/* Must stay first in the list. */
TEST(the_first_call_can_be_captured) {
  Job job = two_identical_boxes();
  Call call = call_new(&job);
  cudaGraphExec_t graph = capture(&call);
  assert_untouched(call.counts);
  assert_cuda(cudaGraphLaunch(graph, stream));
  assert_outputs(&call, &job, (const int64_t[]){0, -1});
  job_set_box(&job, 1, 20, 0, 28, 8);
  tensor_write(call.boxes, job.boxes);
  assert_cuda(cudaGraphLaunch(graph, stream));
  assert_outputs(&call, &job, (const int64_t[]){0, 1});
  assert_cuda(cudaGraphExecDestroy(graph));
  call_free(&call);
  job_free(&job);
}

TEST(a_graph_replays_on_changed_data) {
  const int shapes[][2] = {{1, 3000}, {1, 16000}, {40, 1500}};
  const SceneKind kinds[] = {SPARSE, FEW_CLUSTERS, CHAIN, CLUSTERS};
  Random random = {7};
  for (int i = 0; i < LENGTH(shapes); ++i) {
    Job job = job_new(shapes[i][0], shapes[i][1]);
    job.box_type = job.score_type = FLOAT64; /* so that new values need no rounding */
    job.options.score_threshold = 0;
    Call call = call_new(&job);
    cudaGraphExec_t graph = capture(&call);
    for (int replay = 0; replay < LENGTH(kinds); ++replay) {
      fill_scene(&job, kinds[replay], &random);
      tensor_write(call.boxes, job.boxes);
      tensor_write(call.scores, job.scores);
      if (replay % 2) {
        assert_cuda(cudaMemsetAsync(call.workspace->dl.data, replay == 1 ? 0 : 0xff,
                                    call.workspace->bytes, stream));
      }
      assert_cuda(cudaGraphLaunch(graph, stream));
      int64_t* expected = oracle_nms(&job);
      assert_outputs(&call, &job, expected);
      free(expected);
    }
    assert_cuda(cudaGraphExecDestroy(graph));
    call_free(&call);
    job_free(&job);
  }
}

TEST(capture_needs_a_workspace) {
  Job job = job_new(1, 5000);
  job.pooled = 1;
  Call call = call_new(&job);
  begin_capture();
  assert_status(call_run(&call), CULL_INVALID_ARGUMENT, "capturing");
  assert_cuda(cudaGraphExecDestroy(end_capture()));
  call_free(&call);
  job_free(&job);
}

static void move_second_box_late(void* boxes) {
  const float apart[] = {20, 0, 28, 8};
  usleep(50000);
  memcpy((float*)boxes + 4, apart, sizeof apart);
}

TEST(input_written_late_and_freed_at_once_is_seen) {
  Job job = two_identical_boxes();
  job.layout = PINNED;
  job.pooled = 1;
  Call call = call_new(&job);
  DLTensor boxes = call.boxes->dl;
  boxes.device = device;
  call.tensors.boxes = &boxes;
  assert_cuda(cudaMallocAsync(&boxes.data, call.boxes->bytes, stream));
  assert_cuda(cudaLaunchHostFunc(stream, move_second_box_late, call.boxes->dl.data));
  assert_ok(cull_buffer_copy(context, boxes.data, call.boxes->dl.data, call.boxes->bytes, stream));
  assert_ok(call_run(&call));
  assert_cuda(cudaFreeAsync(boxes.data, stream));
  assert_outputs(&call, &job, (const int64_t[]){0, 1});
  call_free(&call);
  job_free(&job);
}

TEST(managed_memory_works) {
  Job job = two_identical_boxes();
  Call call = call_new(&job);
  DLTensor boxes = call.boxes->dl;
  boxes.device.device_type = kDLCUDAManaged;
  call.tensors.boxes = &boxes;
  assert_cuda(cudaMallocManaged(&boxes.data, call.boxes->bytes, cudaMemAttachGlobal));
  for (int i = 0; i < 8; ++i) ((float*)boxes.data)[i] = (float)job.boxes[i];
  assert_ok(call_run(&call));
  assert_outputs(&call, &job, (const int64_t[]){0, -1});
  assert_cuda(cudaFree(boxes.data));
  call_free(&call);
  job_free(&job);
}

/* Each team then has only part of the GPU, so its blocks are not resident together. */
TEST(runs_on_several_streams_share_the_gpu) {
  enum { STREAMS = 6, ROUNDS = 5 };
  Job job = job_new(1, 20000);
  Random random = {8};
  job.pooled = 1;
  fill_scene(&job, CLUSTERS, &random);
  Call calls[STREAMS];
  cudaStream_t streams[STREAMS];
  for (int i = 0; i < STREAMS; ++i) {
    calls[i] = call_new(&job);
    assert_cuda(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking));
  }
  for (int i = 0; i < STREAMS * ROUNDS; ++i) {
    assert_ok(
        cull_nms_run(calls[0].nms, &calls[i % STREAMS].tensors, NULL, 0, streams[i % STREAMS]));
  }
  int64_t* expected = oracle_nms(&job);
  for (int i = 0; i < STREAMS; ++i) {
    assert_ok(cull_stream_wait(context, streams[i]));
    assert_outputs(&calls[i], &job, expected);
    assert_cuda(cudaStreamDestroy(streams[i]));
    call_free(&calls[i]);
  }
  free(expected);
  job_free(&job);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_first_call_can_be_captured),
      cmocka_unit_test(a_graph_replays_on_changed_data),
      cmocka_unit_test(capture_needs_a_workspace),
      cmocka_unit_test(input_written_late_and_freed_at_once_is_seen),
      cmocka_unit_test(managed_memory_works),
      cmocka_unit_test(runs_on_several_streams_share_the_gpu),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
