#include "core/routine.h"

#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"

namespace naught {
namespace {

std::vector<Tensor> allocated(Backend& backend, const ResultForms& forms) {
  std::vector<Tensor> results;
  for (const auto& [shape, dtype] : forms) results.push_back(make_tensor(backend, shape, dtype));
  return results;
}

/// Detached and contiguous.
std::vector<Tensor> readable(std::vector<Tensor> inputs, Place place) {
  const Backend& source = array_of(inputs[0]).backend();
  for (Tensor& input : inputs) {
    if (!input.defined()) continue;
    check_same_device(source, array_of(input).backend());
    if (input.is_contiguous() && input.place() == place) continue;
    input = dense_copy_if_needed(input.detach().to(place));
  }
  return inputs;
}

bool launch(NonEmpty proof, const Routine& routine, const std::vector<Tensor>& results,
            const std::vector<Tensor>& inputs) {
  SmallVector<const Array*, 12> arrays;
  for (const auto* list : {&results, &inputs}) {
    for (const Tensor& each : *list) {
      arrays.emplace_back(each.defined() ? &array_of(each) : nullptr);
    }
  }
  const std::span<const Array* const> all(arrays);
  return all[0]->backend().try_routine(
      {proof, routine, all.first(results.size()), all.subspan(results.size())});
}

int64_t count_of(const ResultForms& forms) {
  int64_t count = 0;
  for (const ResultForm& form : forms) count += checked_count(form.shape);
  return count;
}

}  // namespace

std::optional<std::vector<Tensor>> try_routine(const Routine& routine, const ResultForms& results,
                                               const std::vector<Tensor>& inputs) {
  Backend& backend = array_of(inputs[0]).backend();
  if (!backend.offers(routine)) return std::nullopt;
  int64_t most = count_of(results);
  int64_t least = most;
  for (const ResultForm& form : results) least = std::min(least, form.shape.product());
  for (const Tensor& input : inputs) {
    if (!input.defined()) continue;
    most = std::max(most, input.numel());
    least = std::min(least, input.numel());
  }
  const std::vector<Tensor> dense = readable(inputs, backend.place());
  std::optional made = allocated(backend, results);
  // With nothing on any side there is nothing to do; with one side empty the composite knows.
  bool done = true;
  apply(
      most, least > 0 ? most : 0, [&] { done = false; },
      [&](NonEmpty proof) { done = launch(proof, routine, *made, dense); });
  if (!done) made.reset();
  return made;
}

std::vector<Tensor> run_on_host(const Routine& routine, const ResultForms& results,
                                const std::vector<Tensor>& inputs,
                                const std::function<void(const std::vector<Tensor>&)>& rule) {
  const Place place = inputs[0].place();
  const std::vector<Tensor> dense = readable(inputs, {});
  std::vector<Tensor> made = allocated(backend_for({}), results);
  bool by_rule = false;
  apply(
      count_of(results), dense[0].numel(), [&] { by_rule = true; },
      [&](NonEmpty proof) {
        if (!launch(proof, routine, made, dense)) {
          fail<TypeError>("{} is not supported", dense[0].dtype());
        }
      });
  for (Tensor& result : made) result = result.to(place);
  if (by_rule) rule(made);
  return made;
}

std::vector<Tensor> recomputed_gradients(const Composite& composite,
                                         const std::vector<Tensor>& inputs,
                                         const Tensor& gradient) {
  const bool create_graph = is_grad_enabled();
  const GradMode recording(true);
  const auto differentiable = [](const Tensor& x) { return x.defined() && is_inexact(x.dtype()); };
  std::vector<Tensor> own = inputs;
  std::vector<Tensor> targets;
  for (Tensor& input : own) {
    if (!differentiable(input)) continue;
    // A node of its own, so that the inner pass runs none of the input's hooks.
    input = create_graph ? reshaped(input, input.shape()) : input.detach();
    input.set_stop_gradient(false);
    targets.push_back(input);
  }
  const OptionalTensors found =
      grad({composite(own)}, targets,
           {.grad_outputs = {gradient}, .create_graph = create_graph, .allow_unused = true});
  auto next = found.begin();
  for (Tensor& input : own) input = differentiable(input) ? next++->value_or(Tensor()) : Tensor();
  return own;
}

}  // namespace naught
