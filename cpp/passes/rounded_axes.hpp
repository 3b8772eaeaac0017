// Directions that are rounded to bytes, for the kernels that multiply bytes.
#pragma once

#include <cstring>
#include <limits>

#include "runtime/arrays.hpp"
#include "runtime/dispatch.hpp"

namespace fastmil {

/// Owns what a ByteAxes points to.
class RoundedAxes {
 public:
  RoundedAxes(Index count, Index d)
      : d_(d),
        words_(round_up(d, 4) / 4),
        one_(4 * words_),
        bytes_(4 * words_ * round_up(count, kAxesInPanel)),
        sums_(round_up(count, kAxesInPanel)),
        factors_(sums_.size()) {}

  /// Rounds one axis, so that its largest value becomes kLargestAxisByte.
  template <class T>
  void set(Index axis, const T* values) {
    const Index d = d_, words = words_;
    const T step =
        Eigen::Map<const VectorOf<T>>(values, d).cwiseAbs().maxCoeff() / kLargestAxisByte;
    const T inverse = step >= std::numeric_limits<T>::min() ? 1 / step : 0;
    std::int8_t* const one = one_.data();
    std::int32_t sum = 0;
    for (Index j = 0; j < d; ++j) {
      const int rounded = int(values[j] * inverse + T(128.5)) - 128;  // a cast rounds toward 0
      one[j] = std::int8_t(rounded);
      sum += rounded;
    }
    const Index panel = axis / kAxesInPanel * kAxesInPanel * words, place = axis % kAxesInPanel;
    std::int8_t* const first = &bytes_[4 * (panel + place)];
    for (Index w = 0; w < words; ++w) std::memcpy(first + 4 * w * kAxesInPanel, one + 4 * w, 4);
    sums_[axis] = sum;
    factors_[axis] = float(step);
  }

  /// The first `count` axes.
  ByteAxes view(Index count) const {
    return {bytes_.data(), sums_.data(), factors_.data(), count, words_, vnni_};
  }

 private:
  const Index d_, words_;
  const bool vnni_ = has_vnni();
  Buffer<std::int8_t> one_, bytes_;
  Buffer<std::int32_t> sums_;
  Buffer<float> factors_;
};

}  // namespace fastmil
