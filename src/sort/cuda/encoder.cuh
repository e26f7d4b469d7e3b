// Codec::encode in fewer instructions, and the same ones for every type: on either side of the top
// bit, a key rises or falls in step with the other bits.
#pragma once

#include "sort/key.h"

namespace cull::sort {

template <class Key>
class Encoder {
 public:
  Encoder(const Codec<Key>& codec, Dtype dtype)
      : low_bits_(codec.all_bits() >> 1),
        under_(line_from(codec, 0)),
        over_(line_from(codec, low_bits_ + 1)),
        nan_key_(codec.encode(low_bits_)),
        last_number_(is_float(dtype) ? (nan_key_ - under_.start) * under_.step - 1 : low_bits_) {}

  __device__ Key operator()(Key bits) const {
    const Key rest = bits & low_bits_;
    const Key key = bits > low_bits_ ? over_.at(rest) : under_.at(rest);
    return rest > last_number_ ? nan_key_ : key;
  }

  // Bytes are never floats.
  template <class Element>
  __device__ Key of(Key bits) const {
    return sizeof(Element) == 1 ? bits ^ under_.start : (*this)(bits);
  }

 private:
  struct Line {
    Key start;
    Key step;  // 1 or -1

    __device__ Key at(Key steps) const { return start + steps * step; }
  };

  static Line line_from(const Codec<Key>& codec, Key bits) {
    return {codec.encode(bits), codec.encode(bits + 1) - codec.encode(bits)};
  }

  Key low_bits_;
  Line under_, over_;
  Key nan_key_;
  Key last_number_;
};

}  // namespace cull::sort
