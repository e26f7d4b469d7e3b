// The C++ header's one-call forms, beside the C functions on the CPU.
#include <list>

#include "cpp/support.h"

using namespace cullkit;

namespace {

struct Counts {
  int allocations = 0;
  int waits = 0;
  size_t bytes = 0;
} counted;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage): the linker's names
extern "C" {
decltype(cull_buffer_create) __real_cull_buffer_create;
decltype(cull_stream_wait) __real_cull_stream_wait;

cull_status __wrap_cull_buffer_create(const cull_context* owner, int32_t memory, size_t bytes,
                                      void** buffer) {
  counted.allocations += bytes > 0 ? 1 : 0;
  counted.bytes += bytes;
  return __real_cull_buffer_create(owner, memory, bytes, buffer);
}

cull_status __wrap_cull_stream_wait(const cull_context* owner, void* queue) {
  ++counted.waits;
  return __real_cull_stream_wait(owner, queue);
}
}
// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)

namespace {

// Random inputs on the host, and their copies on the tested device.
class Scene {
 public:
  View random(const Shape& shape, float most = 1) {
    Floats& values = arrays_.emplace_back(shape.elements());
    for (float& value : values) {
      seed_ = (seed_ * 1664525U) + 1013904223U;
      value = most * static_cast<float>(seed_ >> 8U) / 0x1p24F;
    }
    return {values, shape};
  }

  // For a row-major view of floats.
  View moved(const View& view) {
    const auto* first = static_cast<const float*>(view.get()->data);
    buffers_.push_back(on_device(owner, Floats(first, first + view.shape().elements())));
    return {buffers_.back(), view.shape()};
  }

  Context owner = tested_context();
  Runner runner{owner};

 private:
  std::list<Floats> arrays_;
  std::list<Buffer<float>> buffers_;
  uint32_t seed_ = 1;
};

// The widths of a detection's arrays.
struct Widths {
  size_t box = 4;
  size_t extras = 0;
};

Batch<Detection> detect_in_c(DetectTensors tensors, const DetectOptions& options, Widths widths) {
  const Detect op(Context::cpu(1), options);
  const Shape shape = op.output_shape(tensors);
  const size_t slots = shape.elements();
  const size_t points = options.keypoint_count;
  const size_t size = options.keypoint_size;
  Floats boxes(slots * widths.box);
  Floats scores(slots);
  Floats extras(slots * widths.extras);
  Floats keypoints(slots * points * size);
  Indices classes(slots);
  Indices indices(slots);
  std::vector<int32_t> counts(shape[0]);
  tensors.out_boxes = {boxes, {shape[0], shape[1], widths.box}};
  tensors.out_scores = {scores, shape};
  tensors.out_classes = {classes, shape};
  tensors.out_indices = {indices, shape};
  tensors.counts = counts;
  if (points == 0) tensors.out_extras = {extras, {shape[0], shape[1], widths.extras}};
  if (points != 0) tensors.out_keypoints = {keypoints, {shape[0], shape[1], points, size}};
  const cull_detect_tensors raw = detail::to_c(tensors);
  assert_ok(cull_detect_run(op.get(), &raw, nullptr, 0, nullptr));

  Batch<Detection> found(counts.size());
  for (size_t slot = 0; slot < slots; ++slot) {
    if (indices[slot] < 0) continue;
    const auto row = [&](const Floats& all, size_t width) {
      return Floats(all.data() + (slot * width), all.data() + ((slot + 1) * width));
    };
    Detection& each = found[slot / shape[1]].emplace_back();
    each.box = row(boxes, widths.box), each.extras = row(extras, widths.extras);
    each.score = scores[slot], each.class_id = classes[slot], each.index = indices[slot];
    for (size_t point = 0; point < points; ++point) {
      const float* numbers = &keypoints[((slot * points) + point) * size];
      each.keypoints.push_back({numbers[0], numbers[1], size == 3 ? numbers[2] : 1});
    }
  }
  return found;
}

void expect_same(const Batch<Detection>& got, const Batch<Detection>& expected) {
  assert_int_equal(got.size(), expected.size());
  for (size_t image = 0; image < got.size(); ++image) {
    assert_int_not_equal(expected[image].size(), 0);
    assert_int_equal(got[image].size(), expected[image].size());
    for (size_t i = 0; i < got[image].size(); ++i) {
      const Detection& a = got[image][i];
      const Detection& b = expected[image][i];
      assert_true(a.box == b.box && a.score == b.score && a.extras == b.extras);
      assert_true(a.class_id == b.class_id && a.index == b.index);
      assert_int_equal(a.keypoints.size(), b.keypoints.size());
      if (a.keypoints.empty()) continue;
      assert_memory_equal(a.keypoints.data(), b.keypoints.data(),
                          a.keypoints.size() * sizeof(Keypoint));
    }
  }
}

// From the host by a runner, and with the scores on the device by the free function.
void expect_like_c(Scene& scene, DetectInputs inputs, const DetectOptions& options,
                   Widths widths = {}) {
  const auto expected = detect_in_c(detail::tensors_of(inputs), options, widths);
  expect_same(scene.runner.detect(inputs, options, stream), expected);
  View& first =
      inputs.levels.empty() ? (inputs.head ? inputs.head : inputs.scores) : inputs.levels.front();
  first = scene.moved(first);
  expect_same(detect(inputs, options, stream), expected);
}

TEST(detect_equals_c_for_each_kind_of_head) {
  Scene s;
  const auto rotated = BoxFormat::kCxcywhr;
  const std::array<uint8_t, 6> filter{1, 0, 1, 1, 0, 0};
  const View head = s.random({2, 10, 90});
  expect_like_c(s, {.head = head}, {});
  expect_like_c(s, {.head = head, .class_filter = filter, .score_thresholds = s.random({6})}, {});
  expect_like_c(s, {.head = head, .scale = s.random({2}), .clip = s.random({2, 2}, 9)}, {});
  expect_like_c(s, {.head = head}, {.max_detections = kNoLimit, .multi_label = true});
  expect_like_c(s, {.head = head}, {.max_candidates = 7, .num_classes = 2, .multi_label = true},
                {4, 4});
  expect_like_c(s, {.head = head}, {.num_classes = 2, .box_format = rotated}, {5, 3});
  expect_like_c(s, {.head = head}, {.keypoint_count = 2, .keypoint_size = 2});
  expect_like_c(s, {.head = head}, {.keypoint_count = 1, .keypoint_size = 3});
  expect_like_c(s, {.head = s.random({90, 12})},
                {.num_classes = 4, .layout = Layout::kChannelsLast, .has_objectness = true},
                {4, 3});

  const View rows = s.random({2, 30, 9}, 5);
  expect_like_c(s, {.head = rows}, {.box_format = rotated, .decode = Decode::kRows}, {4, 3});
  expect_like_c(s, {.head = rows}, {.decode = Decode::kRotatedRows}, {5, 2});
}

TEST(detect_equals_c_for_levels_and_separate_arrays) {
  Scene s;
  const auto rotated = BoxFormat::kCxcywhr;
  const auto levels = [&](int channels) {
    return std::vector{s.random({2, channels, 4, 6}), s.random({2, channels, 2, 3})};
  };
  expect_like_c(s, {.levels = levels(16 + 3 + 5)},
                {.num_classes = 3, .decode = Decode::kDistances, .strides = {8, 16}, .bins = 4},
                {4, 5});
  expect_like_c(
      s, {.levels = levels(3 * (5 + 2 + 4)), .anchors = s.random({2, 3, 2}, 30)},
      {.num_classes = 2, .has_objectness = true, .decode = Decode::kAnchors, .strides = {8, 16}},
      {4, 4});
  expect_like_c(
      s,
      {.levels = levels(3), .box_levels = levels(4), .objectness = levels(1), .extras = levels(3)},
      {.box_format = rotated, .decode = Decode::kDistances, .strides = {8, 16}}, {5, 2});

  const View scores = s.random({2, 3, 40});
  const View extras = s.random({2, 6, 40});
  expect_like_c(s, {.boxes = s.random({2, 40, 4}), .scores = scores}, {.num_classes = 3});
  expect_like_c(s, {.boxes = s.random({2, 40, 5}), .scores = scores, .extras = {extras}},
                {.box_format = rotated, .angle_after_box = true}, {5, 6});
}

TEST(host_inputs_may_be_strided_or_quantised) {
  Scene s;
  const auto* wide = static_cast<const float*>(s.random({2, 8, 100}).get()->data);
  const View backwards(wide + 99, {2, 8, 50}, {800, 100, -2});
  expect_same(s.runner.detect(backwards, {}, stream), detect_in_c({.head = backwards}, {}, {}));

  std::vector<int8_t> bytes(7 * 33);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<int8_t>(wide[i] * 100);
  const View head(bytes, {1, 7, 33});
  const DetectOptions options{.quantization_scales = {0.01}, .zero_points = {-3}};
  expect_same(s.runner.detect(head, options, stream), detect_in_c({.head = head}, options, {}));
}

TEST(letterboxes_are_the_scale_offset_and_clip) {
  Scene s;
  const View head = s.random({2, 8, 60}, 640);
  const Letterbox wide = letterbox({640, 640}, {720, 1280});
  const Letterbox own{.scale = {2, 4}, .offset = {1, 3}, .clip = {90, 70}};
  const double numbers[] = {0.5, 0.5, 2, 4, 0, 140, 1, 3, 1280, 720, 90, 70};
  const auto tensors = [&](int step) {
    return DetectTensors{.head = head,
                         .scale = {numbers, {2, 2}, {step, 1}},
                         .offset = {numbers + 4, {2, 2}, {step, 1}},
                         .clip = {numbers + 8, {2, 2}, {step, 1}}};
  };
  const auto run = [&](const std::vector<Letterbox>& letterboxes, const DetectOptions& options) {
    return s.runner.detect({.head = head, .letterboxes = letterboxes}, options, stream);
  };
  const DetectOptions clipped{.num_classes = 3, .clip_first = true};
  expect_same(run({wide}, {}), detect_in_c(tensors(0), {}, {}));
  expect_same(run({wide, own}, clipped), detect_in_c(tensors(2), clipped, {4, 1}));
  const DetectOptions rotated{.box_format = BoxFormat::kCxcywhr};
  DetectTensors unclipped = tensors(2);
  unclipped.clip = {};
  expect_same(run({wide, own}, rotated), detect_in_c(unclipped, rotated, {5}));

  assert_throws(run({wide, own, own}, {}), CULL_INVALID_ARGUMENT, "each of 2 images, got 3");
  assert_throws(run({}, clipped), CULL_INVALID_ARGUMENT, "clip_first: expected a clip");
  assert_throws(detect({.head = head, .scale = s.random({2}), .letterboxes = {wide}}),
                CULL_INVALID_ARGUMENT, "letterboxes: expected these or else scale");
}

TEST(nms_gives_each_images_kept_indices) {
  Scene s;
  const Floats boxes{0, 0, 10, 10, 1, 1, 11, 11, 0, 0, 10, 10, 20, 20, 30, 30};
  const Floats scores{0.8F, 0.9F, 0.7F, 0.1F};
  const Indices classes{0, 0, 1, 1};
  assert_true(nms(s.moved({boxes, {4, 4}}), scores, {}, stream)[0] == Indices({1, 3}));
  assert_true(s.runner.nms({boxes, {4, 4}}, scores, {.max_output = 1})[0] == Indices({1}));
  assert_true(s.runner.nms({{boxes, {4, 4}}, scores, classes})[0] == Indices({1, 2, 3}));
  const auto batch = s.runner.nms({boxes, {2, 2, 4}}, {scores, {2, 2}}, {}, stream);
  assert_true(batch == Batch<int64_t>({{1}, {0, 1}}));
}

TEST(topk_gives_each_rows_values_and_indices) {
  Scene s;
  const Floats values{1, 7, 7, 3, 9, 2, 8, 2};
  const auto rows = topk(s.moved({values, {2, 1, 4}}), 2, Order::kLargest, stream);
  assert_true(rows.size() == 2 && rows[0].size() == 2 && rows[1].size() == 2);
  assert_true(rows[0][0].index == 1 && rows[0][1].index == 2 && rows[0][1].value == 7);
  assert_true(rows[1][0].value == 9 && rows[1][1].value == 8 && rows[1][1].index == 2);

  const std::array<Float16, 3> halves{{{0x3c00}, {0xc000}, {0x4000}}};
  const auto least = s.runner.topk<Float16>(halves, 1, Order::kSmallest, stream)[0];
  assert_true(least.size() == 1 && least[0].index == 1 && least[0].value.bits == 0xc000);
  assert_throws(s.runner.topk(halves, 1), CULL_INVALID_DTYPE, "topk<T>");
  assert_throws(s.runner.topk(values, 9), CULL_INVALID_ARGUMENT, "k: expected at most");
}

TEST(empty_inputs_give_empty_results) {
  Scene s;
  const Floats none;
  const DetectInputs no_images{.head = {none, {0, 9, 5}}, .letterboxes = {Letterbox()}};
  assert_true(s.runner.detect(no_images, {.num_classes = 2}).empty());
  assert_true(s.runner.nms({none, {0, 5, 4}}, {none, {0, 5}}).empty());
  assert_true(s.runner.topk({none, {0, 5}}, 2).empty());
  assert_true(s.runner.nms(none, none) == Batch<int64_t>(1));
  assert_true(s.runner.topk(s.random({2, 5}), 0)[1].empty());
  for (const auto& found : {s.runner.detect({none, {2, 9, 0}}, {.num_classes = 2}),
                            s.runner.detect(s.random({2, 9, 5}), {.score_threshold = 2}),
                            s.runner.detect(s.random({2, 9, 5}), {.max_detections = 0})}) {
    assert_true(found.size() == 2 && found[0].empty() && found[1].empty());
  }
}

TEST(a_later_call_allocates_nothing_and_waits_once) {
  Scene s;
  const DetectInputs inputs{.head = s.moved(s.random({2, 10, 500})), .letterboxes = {Letterbox()}};
  const auto first = detect(inputs, {}, stream);
  std::ignore = s.runner.detect(inputs, {}, stream);
  counted = {};
  expect_same(detect(inputs, {}, stream), first);
  Runner moved = std::move(s.runner);
  expect_same(moved.detect(inputs, {}, stream), first);
  assert_int_equal(counted.allocations, 0);
  assert_int_equal(counted.waits, 2);
  assert_throws(s.runner.detect(inputs), CULL_INVALID_ARGUMENT, "moved from");
}

TEST(a_vast_cap_takes_only_the_room_of_the_candidates) {
  Scene s;
  const View head = s.moved(s.random({1, 10, 500}));
  for (const int64_t cap : {int64_t{kNoLimit}, int64_t{1} << 40}) {
    const DetectOptions options{.max_detections = cap};
    counted = {};
    assert_false(Runner(s.owner).detect(head, options, stream)[0].empty());
    const size_t workspace = Detect(s.owner, options).workspace_size({.head = head});
    assert_true(counted.bytes - workspace <= 2 * ((500 * 28) + 1280));
  }
}

TEST(a_refused_call_names_its_argument_and_spoils_nothing) {
  Scene s;
  const View head = s.random({1, 8, 20});
  const float* const missing = nullptr;
  assert_throws(s.runner.detect(s.random({1, 3, 20})), CULL_INVALID_ARGUMENT, "head: expected");
  assert_throws(s.runner.detect({.head = head, .scale = {missing, {1}}}), CULL_INVALID_ARGUMENT,
                "scale: expected data");
  assert_throws(s.runner.nms(NmsInputs()), CULL_INVALID_ARGUMENT, "boxes: expected a tensor");
  assert_throws(Runner(Context::cpu()).detect({missing, {1, 8, 20}, {kDLCUDA, 0}}),
                CULL_INVALID_ARGUMENT, "head: expected a tensor on the CPU");
  assert_throws(detect(head, {}, static_cast<void*>(&counted)), CULL_INVALID_ARGUMENT, "stream: ");
  assert_true(s.runner.topk(head, 3).size() == 8);
  expect_like_c(s, {.head = head}, {});
}

}  // namespace

int run_one_call_tests() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(detect_equals_c_for_each_kind_of_head),
      cmocka_unit_test(detect_equals_c_for_levels_and_separate_arrays),
      cmocka_unit_test(host_inputs_may_be_strided_or_quantised),
      cmocka_unit_test(letterboxes_are_the_scale_offset_and_clip),
      cmocka_unit_test(nms_gives_each_images_kept_indices),
      cmocka_unit_test(topk_gives_each_rows_values_and_indices),
      cmocka_unit_test(empty_inputs_give_empty_results),
      cmocka_unit_test(a_later_call_allocates_nothing_and_waits_once),
      cmocka_unit_test(a_vast_cap_takes_only_the_room_of_the_candidates),
      cmocka_unit_test(a_refused_call_names_its_argument_and_spoils_nothing)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
