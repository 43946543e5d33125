#include "core/accelerated.h"
#include "core/index.h"
#include "core/views.h"
#include "device/routines/rotation.h"
#include "naught/ops/attention.h"
#include "ops/widened.h"

namespace naught {
namespace {

using routine::Rotation;

/// With the last axis split, the two features of a pair differ along this one.
int axis_of_pairs(const Rotation& settings) { return settings.pairs_neighbours ? 4 : 3; }

Shape split_shape(const Rotation& settings, const Shape& shape) {
  Shape split = shape.slice(0, 3) + Shape{shape[3] / 2};
  split.insert(axis_of_pairs(settings), 2);
  return split;
}

/// Each is [batch or 1, length, 1, width].
struct Turns {
  Tensor sin;
  Tensor cos;
};

Turns default_turns(const Rotation& settings, const Tensor& positions, int64_t width, double base,
                    DType dtype) {
  static constinit const Formula kAngle(
      Domain::kAny, [](Raw position, Raw pair, Value base, Value step) {
        return cast(position, base.type()) * pow(base, cast(pair, base.type()) * step);
      });
  static constinit const Formula kSine(Domain::kAny, [](Value x) { return sin(x); });
  static constinit const Formula kCosine(Domain::kAny, [](Value x) { return cos(x); });
  // Far positions turn many times, and only the remainder counts.
  const Tensor angles =
      map(kAngle,
          {reshaped(positions, positions.shape() + Shape{1, 1}), iota(width / 2, positions.place()),
           base, -2 / static_cast<double>(width)},
          DType::float64);
  const Shape shape = positions.shape() + Shape{1, width};
  const auto for_both = [&](const Formula& function) {
    const Tensor shared = unsqueezed(map(function, {angles}, dtype), axis_of_pairs(settings));
    return reshaped(broadcast(shared, split_shape(settings, shape)), shape);
  };
  return {for_both(kSine), for_both(kCosine)};
}

/// The table's rows for the given positions, or its first `length`.
Tensor rows_of(const Tensor& table, std::string_view name, int64_t width, int64_t length,
               const std::optional<Tensor>& position_ids) {
  const int64_t rows =
      table.ndim() == 2 || table.ndim() == 4 ? table.shape()[table.ndim() / 2 - 1] : 0;
  if (table.shape() != Shape{rows, width} && table.shape() != Shape{1, rows, 1, width}) {
    fail<ValueError>("{} must be [positions, {}] or [1, positions, 1, {}], not {}", name, width,
                     width, table.shape());
  }
  const Tensor matrix = reshaped(table, {rows, width});
  if (position_ids) {
    const Tensor ids = reshaped(*position_ids, position_ids->shape() + Shape{1, 1});
    return lookup(matrix, {checked_index(ids, rows, /*wraps=*/false)});
  }
  if (rows < length) fail<ValueError>("{} has {} positions, but q has {}", name, rows, length);
  return reshaped(narrowed(matrix, 0, 0, length), {1, length, 1, width});
}

/// The inputs are those of the routine.
Tensor rotated_pairs(const Rotation& settings, const std::vector<Tensor>& inputs) {
  static constinit const Formula kFirst(
      Domain::kAny, [](Value a, Value b, Value sin, Value cos) { return a * cos - b * sin; });
  static constinit const Formula kSecond(
      Domain::kAny, [](Value a, Value b, Value sin, Value cos) { return b * cos + a * sin; });
  const int axis = axis_of_pairs(settings);
  const auto sides = [&](const Tensor& x) {
    return pieces(reshaped(x, split_shape(settings, x.shape())), axis, {1, 1});
  };
  const auto x = sides(inputs[0]);
  const auto sin = sides(inputs[1]);
  const auto cos = sides(inputs[2]);
  return reshaped(joined({map(kFirst, {x[0], x[1], sin[0], cos[0]}),
                          map(kSecond, {x[0], x[1], sin[1], cos[1]})},
                         axis),
                  inputs[0].shape());
}

Tensor rotated(const Rotation& settings, const Tensor& x, const Turns& turns) {
  const DType dtype = turns.sin.dtype();
  const std::vector inputs{convert(x, dtype), turns.sin, turns.cos};
  auto fast = try_accelerated(settings, {{x.shape(), dtype}}, inputs, rotated_pairs);
  return convert(fast ? fast->front() : rotated_pairs(settings, inputs), x.dtype());
}

}  // namespace

Results fused_rotary_position_embedding(const Tensor& q, const std::optional<Tensor>& k,
                                        const std::optional<Tensor>& v,
                                        const std::optional<Tensor>& sin,
                                        const std::optional<Tensor>& cos,
                                        const std::optional<Tensor>& position_ids,
                                        bool use_neox_rotary_style, bool time_major,
                                        double rotary_emb_base) {
  const Call call;
  require_floating(q, "q");
  if (q.ndim() != 4 || q.shape().back() % 2 != 0) {
    fail<ValueError>("q must have 4 axes and an even width, not shape {}", q.shape());
  }
  if (sin.has_value() != cos.has_value()) fail<ValueError>("sin and cos must be given together");
  const int64_t batch = q.shape()[time_major ? 1 : 0];
  const int64_t length = q.shape()[time_major ? 0 : 1];
  const int64_t width = q.shape().back();
  const Rotation settings{use_neox_rotary_style};
  if (position_ids && position_ids->shape() != Shape{1, length}) {
    require_shape(*position_ids, "position_ids", {batch, length});
  }
  if (position_ids && !is_integer(position_ids->dtype())) {
    fail<TypeError>("position_ids must be integers, not {}", position_ids->dtype());
  }

  Turns turns;
  if (sin) {
    const auto looked_up = [&](const Tensor& table, std::string_view name) {
      return rows_of(widened_like(q, table, name), name, width, length, position_ids);
    };
    turns = {looked_up(*sin, "sin"), looked_up(*cos, "cos")};
  } else {
    turns = default_turns(settings,
                          position_ids ? *position_ids : unsqueezed(iota(length, q.place()), 0),
                          width, rotary_emb_base, computed_as(q.dtype()));
  }
  if (time_major) turns = {swapped(turns.sin, 0, 1), swapped(turns.cos, 0, 1)};

  const auto rotate = [&](const std::optional<Tensor>& x, std::string_view name) {
    if (!x) return Tensor();
    require_floating(*x, name);
    Shape shape = q.shape();
    if (x->ndim() == 4) shape[2] = x->shape()[2];
    require_shape(*x, name, shape);
    return rotated(settings, *x, turns);
  };
  return {rotate(q, "q"), rotate(k, "k"), rotate(v, "v")};
}

}  // namespace naught
