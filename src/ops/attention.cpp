#include "naught/ops/attention.h"

#include <cmath>

#include "core/accelerated.h"
#include "core/matmul.h"
#include "core/views.h"
#include "device/routines/attention.h"
#include "ops/draw.h"
#include "ops/softmax.h"
#include "ops/widened.h"

namespace naught {
namespace {

using routine::Attention;

struct Sizes {
  Sizes(const Tensor& query, const Tensor& key)
      : batch(query.shape()[0]),
        queries(query.shape()[1]),
        keys(key.shape()[1]),
        heads(query.shape()[2]),
        key_heads(key.shape()[2]),
        sharing(heads / std::max<int64_t>(key_heads, 1)) {}

  Shape scores() const { return {batch, heads, queries, keys}; }
  /// The queries of all the heads that share a head of keys are the rows of one matrix.
  Shape stacked(int64_t columns) const { return {batch, key_heads, sharing * queries, columns}; }

  int64_t batch;
  int64_t queries;
  int64_t keys;
  int64_t heads;
  int64_t key_heads;
  int64_t sharing;
};

/// The inputs are those of the routine.
Tensor attend(const Attention& settings, const std::vector<Tensor>& inputs) {
  static constinit const Formula kScaled(Domain::kAny, [](Value x, Value by) { return x * by; });
  static constinit const Formula kCausal(Domain::kAny, [](Value score, Raw query, Raw key) {
    return select(key <= query, score, -kInfinity);
  });
  static constinit const Formula kDropped(Domain::kAny, [](Value weight, Raw kept, Value gain) {
    return select(kept, weight * gain, 0);
  });
  const Tensor& bias = inputs[3];
  const Tensor& kept = inputs[4];
  const Sizes sizes(inputs[0], inputs[1]);
  const Place place = inputs[0].place();
  const Tensor query = map(kScaled, {swapped(inputs[0], 1, 2), settings.scale});
  const Tensor value = swapped(inputs[2], 1, 2);

  Tensor scores = reshaped(matrix_product(reshaped(query, sizes.stacked(query.shape().back())),
                                          permuted(inputs[1], {0, 2, 3, 1})),
                           sizes.scores());
  if (bias.defined()) scores = map(kSum, {scores, matrix_transpose(bias)});
  if (settings.is_causal) {
    scores =
        map(kCausal, {scores, unsqueezed(iota(sizes.queries, place), 1), iota(sizes.keys, place)});
  }
  Tensor weights = softmax_or_zeros(scores);
  if (kept.defined()) weights = map(kDropped, {weights, matrix_transpose(kept), settings.gain});
  const Tensor result = matrix_product(reshaped(weights, sizes.stacked(sizes.keys)), value);
  return dense_copy_if_needed(swapped(
      reshaped(result, {sizes.batch, sizes.heads, sizes.queries, value.shape().back()}), 1, 2));
}

void check_shapes(const Shape& query, const Shape& key, const Shape& value, bool enable_gqa) {
  const auto refuse = [&](std::string_view reason) {
    fail<ValueError>("query, key and value have shapes {}, {} and {}; {}", query, key, value,
                     reason);
  };
  const int rank = query.rank();
  if ((rank != 3 && rank != 4) || key.rank() != rank || value.rank() != rank) {
    refuse("all must be [batch, length, heads, width], or all without the batch");
  }
  if (key.slice(0, rank - 1) != value.slice(0, rank - 1)) {
    refuse("key and value may differ only in width");
  }
  if (rank == 4 && key[0] != query[0] && key[0] != 1) refuse("their batches must match");
  if (query.back() != key.back()) refuse("query and key must have one width");
  const int64_t heads = query[rank - 2];
  const int64_t key_heads = key[rank - 2];
  if (heads == key_heads) return;
  if (!enable_gqa) refuse("without enable_gqa their heads must match");
  if (key_heads == 0 || heads % key_heads != 0) refuse("the key's heads must divide the query's");
}

/// What the mask adds to the scores, with the keys before the queries.
Tensor bias_from(const Tensor& mask, const Shape& scores, const Tensor& query) {
  static constinit const Formula kBarrier(
      Domain::kAny, [](Raw open, Value zero) { return select(open, zero, -kInfinity); });
  Shape shape = scores;
  if (!broadcast_into(shape, mask.shape()) || shape != scores) {
    fail<ValueError>("attn_mask has shape {}, which does not broadcast to the scores' {}",
                     mask.shape(), scores);
  }
  const Tensor bias = mask.dtype() == DType::boolean
                          ? map(kBarrier, {mask, 0.0}, query.dtype())
                          : widened_like(query, mask, "an attn_mask that is not bool");
  return matrix_transpose(reshaped(bias, Shape::filled(4 - mask.ndim(), 1) + mask.shape()));
}

}  // namespace

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const std::optional<Tensor>& attn_mask, double dropout_p,
                                    bool is_causal, bool training,
                                    std::optional<std::string_view> backend,
                                    std::optional<double> scale, bool enable_gqa) {
  const Call call;
  require_floating(query, "query");
  check_shapes(query.shape(), key.shape(), value.shape(), enable_gqa);
  if (backend) fail<ValueError>("backend must be None, not '{}'", *backend);
  if (!(dropout_p >= 0 && dropout_p <= 1)) {
    fail<ValueError>("dropout_p must be in [0, 1], not {}", dropout_p);
  }
  const bool has_batch = query.ndim() == 4;
  const auto batched = [&](const Tensor& x, std::string_view name) {
    const Tensor wide = widened_like(query, x, name);
    return has_batch ? broadcast(wide, Shape{query.shape()[0]} + x.shape().slice(1, 4))
                     : unsqueezed(wide, 0);
  };
  std::vector<Tensor> inputs{
      batched(query, "query"), batched(key, "key"), batched(value, "value"), {}, {}};
  const Sizes sizes(inputs[0], inputs[1]);
  if (attn_mask) inputs[3] = bias_from(*attn_mask, sizes.scores(), inputs[0]);
  if (training && dropout_p > 0) {
    inputs[4] = mask_on(query.place(), {sizes.batch, sizes.heads, sizes.keys, sizes.queries},
                        1 - dropout_p);
  }
  const Attention settings{
      .scale = scale.value_or(1 / std::sqrt(std::max<int64_t>(query.shape().back(), 1))),
      .gain = dropout_p < 1 ? 1 / (1 - dropout_p) : 0,
      .is_causal = is_causal};

  const DType dtype = inputs[0].dtype();
  const ResultForm output{{sizes.batch, sizes.queries, sizes.heads, value.shape().back()}, dtype};
  const ResultForm each{{sizes.batch, sizes.heads, sizes.queries}, dtype};
  auto fast = try_accelerated(settings, {output, each, each}, inputs, attend);
  const Tensor result = convert(fast ? fast->front() : attend(settings, inputs), query.dtype());
  return has_batch ? result : reshaped(result, output.shape.slice(1, 4));
}

}  // namespace naught
