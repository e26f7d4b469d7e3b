// The C++ header's views, handles and operators.
#include <functional>

#include "cpp/support.h"

using namespace cullkit;

namespace {

// What must not compile.
static_assert(!std::is_assignable_v<decltype(NmsOptions::box_format)&, Metric>);
static_assert(!std::is_assignable_v<decltype(MasksOptions::format)&, int>);
static_assert(!std::is_constructible_v<MutableView, const Floats&>);
static_assert(!std::is_constructible_v<MutableView, const float*, Shape>);
static_assert(!std::is_constructible_v<MutableView, View>);
static_assert(!std::is_constructible_v<View, Floats>);
static_assert(!std::is_constructible_v<StreamView, Stream*>);
static_assert(!std::is_copy_constructible_v<Buffer<float>>);
static_assert(!std::is_copy_constructible_v<Stream>);
static_assert(!std::is_copy_constructible_v<Runner>);

// The generator finds these types in the header's comments, which must go on saying so.
static_assert(std::is_same_v<decltype(RoiAlignOptions::reduction), Reduction>);
static_assert(std::is_same_v<decltype(DetectOptions::score_inclusive), bool>);
static_assert(std::is_same_v<decltype(ClassNmsOptions::skip_padding), bool>);
static_assert(std::is_same_v<decltype(PoolOptions::spatial_axes), int32_t>);

// The members of cv::Mat that a view reads.
struct Mat {
  int dims = 0;
  std::array<int, 3> size{};
  std::array<size_t, 3> step{};
  unsigned char* data = nullptr;
  int depth_code = 0;
  int channel_count = 1;
  std::shared_ptr<int> shared;

  [[nodiscard]] int depth() const { return depth_code; }
  [[nodiscard]] int channels() const { return channel_count; }
};
static_assert(!std::is_constructible_v<MutableView, const Mat&>);

void expect_view(const View& view, const void* data, DLDataType dtype, const Indices& shape,
                 const Indices& strides = {}) {
  const DLTensor& tensor = *view.get();
  assert_ptr_equal(tensor.data, data);
  assert_memory_equal(&tensor.dtype, &dtype, sizeof dtype);
  assert_true(Indices(tensor.shape, tensor.shape + tensor.ndim) == shape);
  assert_int_equal(tensor.strides == nullptr, strides.empty());
  assert_true(std::equal(strides.begin(), strides.end(), tensor.strides));
}

TEST(views_describe_their_memory) {
  const Floats floats(6);
  const std::array<int8_t, 2> bytes{};
  const Bfloat16 brain[1]{};
  const bool flags[2]{};
  const void* untyped = floats.data();
  expect_view(floats, untyped, {kDLFloat, 32, 1}, {6});
  expect_view({floats, {floats.size() / 3, 3}}, untyped, {kDLFloat, 32, 1}, {2, 3});
  expect_view({floats.data(), {3, 2}, {1, 3}}, untyped, {kDLFloat, 32, 1}, {3, 2}, {1, 3});
  expect_view(bytes, bytes.data(), {kDLInt, 8, 1}, {2});
  expect_view({brain, {}}, brain, {kDLBfloat, 16, 1}, {});
  expect_view({flags, {2}}, flags, {CULL_DL_BOOL, 8, 1}, {2});
  expect_view({untyped, kDtype<Float16>, {12}}, untyped, {kDLFloat, 16, 1}, {12});
  const View on_gpu(floats.data(), {6}, {kDLCUDA, 3});
  assert_true(on_gpu.get()->device.device_type == kDLCUDA && on_gpu.get()->device.device_id == 3);
  assert_null(View().get());

  assert_throws(View(floats, {2, 4}), CULL_INVALID_ARGUMENT, "6 elements in all");
  assert_throws(View(floats, {-2, -3}), CULL_INVALID_ARGUMENT, "got [-2, -3]");
  assert_throws(View(floats.data(), {2, 3}, {1}), CULL_INVALID_ARGUMENT, "strides: expected one");
}

TEST(a_view_owns_its_shape_and_strides) {
  float values[8]{};
  int64_t shape[] = {2, 3};
  int64_t strides[] = {1, 2};
  DLTensor tensor{values, {kDLCPU, 0}, 2, kDtype<float>, shape, strides, 8};
  auto first = std::make_unique<MutableView>(tensor);
  const View copy = *first;
  first.reset();
  shape[0] = strides[0] = 9;
  expect_view(copy, values, {kDLFloat, 32, 1}, {2, 3}, {1, 2});
  assert_int_equal(copy.get()->byte_offset, 8);

  tensor.ndim = -1;
  assert_throws(View{tensor}, CULL_INVALID_ARGUMENT, "0 to 64 axes, got -1");
}

TEST(a_mat_keeps_its_steps_channels_and_depth) {
  alignas(8) unsigned char data[128]{};
  expect_view(Mat{2, {2, 3}, {40, 4}, data, 5, 1, {}}, data, kDtype<float>, {2, 3}, {10, 1});
  expect_view(Mat{2, {2, 2}, {32, 8}, data, 7, 4, {}}, data, kDtype<Float16>, {2, 2, 4},
              {16, 4, 1});
  expect_view(Mat{2, {3, 1}, {32, 16}, data, 4, 4, {}}, data, kDtype<int32_t>, {3, 4}, {8, 1});
  expect_view(Mat{3, {1, 2, 3}, {6, 3, 1}, data, 1, 1, {}}, data, kDtype<int8_t>, {1, 2, 3},
              {6, 3, 1});
  expect_view(Mat{}, nullptr, kDtype<uint8_t>, {0});
  assert_throws(View(Mat{2, {2, 3}, {14, 4}, data, 5, 1, {}}), CULL_INVALID_ARGUMENT, "got 14");
  assert_throws(View(Mat{2, {1, 1}, {1, 1}, data, 13, 1, {}}), CULL_INVALID_DTYPE, "a depth");

  const auto shared = std::make_shared<int>();
  const View view = Mat{.shared = shared};
  assert_int_equal(shared.use_count(), 2);
}

TEST(buffers_and_streams_move_and_outlive_their_context) {
  auto owner = std::make_unique<Context>(tested_context());
  assert_true(owner->name() == cull_context_name(context));
  Stream first(*owner);
  Buffer<float> source(*owner, 3);
  Buffer<float> target(*owner, 1);
  Buffer<float> pinned(*owner, 3, Memory::kPinned);
  owner.reset();

  const void* const handle = first.get();
  const Stream second = std::move(first);
  assert_ptr_equal(second.get(), handle);
  const Floats values{1, 2, 3};
  source.write(values.data(), 3, second);
  target = std::move(source);
  assert_int_equal(source.size(), 0);  // NOLINT(*use-after-move,*cplusplus.Move): that is the test
  target.copy_to(pinned.data(), 3, second);
  second.wait();
  assert_memory_equal(pinned.data(), values.data(), 3 * sizeof(float));
  assert_true(target.to_vector(second) == values);
  assert_int_equal(View(target).get()->device.device_type, device.device_type);
  assert_int_equal(pinned.device().device_type,
                   device.device_type == kDLCUDA ? kDLCUDAHost : kDLCPU);

  assert_throws(target.copy_from(values.data(), 4), CULL_INVALID_ARGUMENT, "buffer's 3 elements");
  assert_throws(Buffer<float>(tested_context(), SIZE_MAX / 2), CULL_OUT_OF_MEMORY, "size: ");
}

TEST(errors_have_the_librarys_status_and_message) {
  assert_int_equal(Context::cpu(3).cpu_threads(), 3);
  assert_throws(Context::cpu(-1), CULL_INVALID_ARGUMENT, "cpu_threads: expected");
  assert_throws(Context::cuda(cuda_device_count()), CULL_NO_DEVICE, cull_last_error());
  assert_throws(Nms(tested_context(), {.iou_threshold = 2}), CULL_INVALID_ARGUMENT, "iou_thresh");
  assert_throws(letterbox({640, 640}, {0, 1}), CULL_INVALID_ARGUMENT, "image_shape: expected");
  const DetectTensors nine{.levels = std::vector<View>(9)};
  assert_throws(Detect(tested_context()).run(nine), CULL_UNSUPPORTED, "levels: expected at most 8");
}

// Compares a pass with its row in the C tests' table. With no tensors, each of its functions fails
// in words of its own.
void expect_like_c(const char* name, const void* options, size_t tensors_bytes, const void* handle,
                   const std::function<void()>& measure, const std::function<void()>& run) {
  const Operator& op = *operator_named(name);
  std::vector<int64_t> defaults(op.options_bytes / sizeof(int64_t));
  assert_ok(op.options_init(defaults.data(), op.options_bytes));
  assert_memory_equal(options, defaults.data(), op.options_bytes);

  std::vector<size_t> absent(op.slot_count + 1);
  absent[0] = tensors_bytes;
  size_t bytes = 0;
  cull_status status = op.workspace_size(handle, absent.data(), &bytes);
  std::string message = cull_last_error();
  assert_throws(measure(), status, message.c_str());
  status = op.run(handle, absent.data(), nullptr, 0, nullptr);
  message = cull_last_error();
  assert_int_not_equal(status, CULL_OK);
  assert_throws(run(), status, message.c_str());
}

template <class Options>
Options runnable() {
  Options options;
  if constexpr (std::is_same_v<Options, UnpoolOptions>) options.output_size = {1, 1, 1};
  return options;
}

TEST(every_pass_has_the_defaults_and_the_functions_of_c) {
  const Context owner = tested_context();
  size_t passes = 0;
#define PASS(name, Class, Tensors, stem)                                                \
  {                                                                                     \
    const auto options = detail::to_c(Class##Options());                                \
    const Class op(owner, runnable<Class##Options>());                                  \
    expect_like_c(                                                                      \
        #name, &options, sizeof(detail::Fields<Tensors>::Raw), op.get(),                \
        [&] { std::ignore = op.stem##workspace_size({}); }, [&] { op.stem##run({}); }); \
    ++passes;                                                                           \
  }
#include "cpp/passes.inc"
  assert_int_equal(passes, OPERATOR_COUNT);
}

TEST(pooling_runs_in_both_directions) {
  const Context owner = tested_context();
  const Pool pool(owner, {.kernel = {1, 2}, .ceil_mode = true});
  const auto input = on_device<float>(owner, {1, 5, 7, 2, 3});
  const View image(input, {1, 1, 1, 5});
  const Shape shape = pool.output_shape({.input = image});
  assert_true(shape == Indices({1, 1, 1, 3}));

  Buffer<float> output(owner, 3);
  Buffer<float> gradient(owner, 5);
  Buffer<int64_t> indices(owner, 3);
  const PoolTensors forward{image, {output, shape}, {indices, shape}};
  pool.run(forward, stream);
  pool.backward_run({forward.output, forward.indices, {gradient, image.shape()}}, stream);
  assert_true(output.to_vector(stream) == Floats({5, 7, 3}));
  assert_true(gradient.to_vector(stream) == Floats({0, 5, 7, 0, 3}));
}

TEST(lists_of_levels_and_a_workspace_reach_the_library) {
  const Context owner = tested_context();
  const RoiAlign align(owner, {.spatial_scales = {1. / 8, 1. / 16}});
  auto fine = on_device(owner, Floats(40 * 40, 3));
  auto coarse = on_device(owner, Floats(20 * 20, 4));
  const auto rois = on_device<float>(owner, {0, 0, 8, 8, 0, 0, 256, 256});
  Buffer<float> bins(owner, 2);
  const std::vector<MutableView> maps{{fine, {1, 1, 40, 40}}, {coarse, {1, 1, 20, 20}}};
  const RoiAlignTensors tensors{
      .levels = {maps[0], maps[1]}, .rois = {rois, {2, 4}}, .output = {bins, {2, 1, 1, 1}}};
  Buffer<std::byte> workspace(owner, align.workspace_size(tensors));
  align.run(tensors, stream, workspace);
  assert_true(bins.to_vector(stream) == Floats({3, 4}));
  assert_throws(align.run(tensors, stream, bins), CULL_INVALID_ARGUMENT, "workspace: expected");

  align.backward_run({.grad_output = tensors.output, .rois = tensors.rois, .grad_levels = maps},
                     stream);
  assert_true(fine.to_vector(stream)[0] == 0.75F);
  assert_true(coarse.to_vector(stream)[0] == 1.F / 256);
}

}  // namespace

int main(int argc, char** argv) {
  open_device(argc, argv);
  const CMUnitTest tests[] = {cmocka_unit_test(views_describe_their_memory),
                              cmocka_unit_test(a_view_owns_its_shape_and_strides),
                              cmocka_unit_test(a_mat_keeps_its_steps_channels_and_depth),
                              cmocka_unit_test(buffers_and_streams_move_and_outlive_their_context),
                              cmocka_unit_test(errors_have_the_librarys_status_and_message),
                              cmocka_unit_test(every_pass_has_the_defaults_and_the_functions_of_c),
                              cmocka_unit_test(pooling_runs_in_both_directions),
                              cmocka_unit_test(lists_of_levels_and_a_workspace_reach_the_library)};
  const int failed = run_one_call_tests();
  return failed + cmocka_run_group_tests(tests, nullptr, close_device);
}
