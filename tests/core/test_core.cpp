// What keeps core safe for a new operator. No public function can reach these refusals, so this
// program alone compiles a part of the library's source.
#include <array>
#include <numeric>

#include "core/architecture.h"
#include "core/error.h"
#include "core/tensor.h"

extern "C" {
#include "support/harness.h"
}

namespace {

using namespace cull;

template <class Body>
bool is_refused(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.status() == CULL_INTERNAL_ERROR;
  }
  return false;
}

void a_view_holds_any_rank_and_refuses_more(void** /*state*/) {
  std::array<float, 2 * 3 * 4 * 5 * 6> values{};
  std::iota(values.begin(), values.end(), 0.0F);
  int64_t shape[] = {2, 3, 4, 5, 6};
  const DLTensor given{values.data(), {kDLCPU, 0}, 5, {kDLFloat, 32, 1}, shape, nullptr, 0};
  const Tensor tensor("x", &given, kFloats);
  assert_true(tensor.view<5>(0).real<float>(1, 2, 3, 4, 5) == 719);
  assert_true(tensor.view<5>(0).real<float>(1, 1) == 480);
  assert_true(tensor.view<6>(1).real<float>(9, 0, 0, 0, 1, 2) == 8);
  assert_true(is_refused([&] { return tensor.view(0); }));
  assert_true(is_refused([&] { return tensor.view<4>(0); }));
  assert_true(is_refused([&] { return tensor.view<5>(1); }));
}

void every_dtype_is_taken_or_refused(void** /*state*/) {
  for (int number = 0; number <= static_cast<int>(Dtype::kBool); ++number) {
    const auto dtype = static_cast<Dtype>(number);
    const auto is_in = [&](DtypeSet set) { return (set.members & dtype_bits(dtype)) != 0; };
    uint64_t memory = 0;
    const Element element{reinterpret_cast<char*>(&memory), dtype};
    assert_true(is_refused([&] { return element.real<float>(); }) != is_float(dtype));
    assert_true(element.real<double>() == 0);
    assert_true(is_refused([&] { return element.integer(); }) != is_in(kMasks));
    assert_true(is_refused([&] { element.set_real(1.0); }) != is_in(kFloats));
    assert_true(is_refused([&] { element.copy_float(element); }) != is_in(kFloats));
    assert_true(is_refused([&] { element.set_integer(1); }) != is_in(kIndices));

    int bytes = 0;
    const auto note_size = [&](auto value) { bytes = sizeof value; };
    const bool listed = dtype == Dtype::kBfloat16 || dtype == Dtype::kInt8;
    assert_true(is_refused([&] { with_type<Bfloat, int8_t>(dtype, note_size); }) != listed);
    assert_int_equal(bytes, listed ? size_of(dtype) : 0);
    with_real(dtype, note_size);
    assert_int_equal(bytes, is_float(dtype) && size_of(dtype) < 8 ? 4 : 8);
    with_bits_of(dtype, note_size);
    assert_int_equal(bytes, size_of(dtype));
  }
}

void code_runs_on_later_cards_of_its_major_version(void** /*state*/) {
  assert_true(code_runs_on(80, 80) && code_runs_on(80, 89) && code_runs_on(120, 121));
  assert_true(code_runs_on(87, 87) && code_runs_on(100, 103));
  assert_false(code_runs_on(86, 80) || code_runs_on(80, 90) || code_runs_on(100, 110));
  assert_false(code_runs_on(80, 87));
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(a_view_holds_any_rank_and_refuses_more),
                              cmocka_unit_test(every_dtype_is_taken_or_refused),
                              cmocka_unit_test(code_runs_on_later_cards_of_its_major_version)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
