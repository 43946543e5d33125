// The graph: backward, grad, hooks, hand-written gradients, lifetimes and threads.

#include <thread>

#include "support.h"

namespace naught::testing {
namespace {

TEST(Backward, AccumulatesUntilCleared) {
  Tensor x = leaf({1, 2});
  (x * x).backward();
  (x * x).backward(to_tensor<double>({10, 100}));
  EXPECT_TRUE(holds(x.grad(), {2}, {22, 404}));
  x.clear_grad();
  EXPECT_TRUE(has_zero_gradient(x));
  x.clear_grad(/*set_to_zero=*/false);
  EXPECT_FALSE(x.grad());
}

TEST(Backward, TakesSeveralRootsOfWhichOneFeedsAnother) {
  const Tensor x = leaf({1, 2});
  Tensor hidden = x * 3;
  hidden.retain_grads();
  backward({hidden, hidden * hidden}, {full_like(x, 100), std::nullopt});
  EXPECT_TRUE(holds(hidden.grad(), {2}, {106, 112}));
  EXPECT_TRUE(holds(x.grad(), {2}, {318, 336}));
}

TEST(Backward, GivesZerosThroughAnEmptyResult) {
  const Tensor row = leaf({1, 2, 3}, Shape{1, 3});
  mean(row * zeros({0, 3})).backward();
  EXPECT_TRUE(has_zero_gradient(row));
}

TEST(Backward, FreesTheGraphUnlessItIsRetained) {
  const Tensor x = leaf({3});
  const Tensor out = x * x;
  out.backward({}, /*retain_graph=*/true);
  out.backward();
  EXPECT_TRUE(throws<Error>([&] { out.backward(); }, "backward", {"retain_graph"}));
  EXPECT_TRUE(holds(x.grad(), {1}, {12}));
}

TEST(Backward, ADeepChainNeedsNoDeepStack) {
  constexpr int kDepth = 200'000;
  const Tensor x = leaf({1});
  const auto chain = [&] {
    Tensor out = x;
    for (int link = 0; link < kDepth; ++link) out = out * x;
    return out;
  };
  chain();  // Freed with all its saved tensors.
  chain().backward();
  EXPECT_TRUE(holds(x.grad(), {1}, {kDepth + 1}));
}

TEST(Backward, ThreadsAccumulateIntoOneLeaf) {
  const Tensor x = leaf({1, 1});
  std::vector<std::jthread> threads;
  for (int factor = 1; factor <= 8; ++factor) {
    threads.emplace_back([&x, factor] {
      for (int step = 0; step < 500; ++step) (x * factor).backward();
    });
  }
  threads.clear();
  EXPECT_TRUE(holds(x.grad(), {2}, {500 * 36, 500 * 36}));
}

TEST(Grad, GivesDerivativesOfEveryOrderAndStoresNone) {
  const Tensor x = leaf({0.7});
  Tensor out = exp(2 * x);
  for (int order = 1; order <= 4; ++order) {
    out = grad({out}, {x}, {.create_graph = true})[0].value();
    EXPECT_TRUE(holds(out, {1}, {std::ldexp(std::exp(1.4), order)}));
  }
  EXPECT_FALSE(x.grad());
}

TEST(Grad, AnUnusedInputIsAnErrorUnlessAllowed) {
  const Tensor x = leaf({1});
  const Tensor unused = leaf({2});
  EXPECT_TRUE(throws<ValueError>([&] { grad({x * 2}, {x, unused}); }, "grad", {"allow_unused"}));
  const OptionalTensors gradients = grad({x * 2}, {x, unused}, {.allow_unused = true});
  EXPECT_TRUE(holds(gradients[0], {1}, {2}));
  EXPECT_FALSE(gradients[1]);
}

TEST(Grad, NoGradVarsBlockTheirPaths) {
  const Tensor x = leaf({2});
  const Tensor blocked = x * 10;
  EXPECT_TRUE(holds(grad({blocked + x * x}, {x}, {.no_grad_vars = {blocked}})[0], {1}, {4}));
}

TEST(GradMode, NestsAndBelongsToOneThread) {
  const Tensor x = leaf({1});
  {
    const NoGrad outer;
    {
      const GradMode inner(true);
      EXPECT_FALSE((x * 2).stop_gradient());
    }
    EXPECT_TRUE((x * 2).stop_gradient());
    std::jthread([&] { EXPECT_FALSE((x * 2).stop_gradient()); });
  }
  EXPECT_TRUE(is_grad_enabled());
}

TEST(Hook, ReplacesTheGradientUntilItIsRemoved) {
  Tensor x = leaf({1});
  const HookRemover remove = x.register_hook([](const Tensor& gradient) { return gradient * 10; });
  (x * 2).backward();
  EXPECT_TRUE(remove());
  EXPECT_FALSE(remove());
  (x * 2).backward();
  EXPECT_TRUE(holds(x.grad(), {1}, {22}));
}

TEST(CustomGradient, ReplacesTheDerivativeAndFillsMissingOnesWithZeros) {
  const Tensor x = leaf({1.4, 2.6});
  const Tensor ignored = leaf({5});
  const auto rule = [](const OptionalTensors& grads, const std::vector<Tensor>& saved) {
    EXPECT_FALSE(grads[1]);
    return OptionalTensors{grads[0].value() * saved[0], std::nullopt};
  };
  const std::vector<Tensor> outputs =
      custom_gradient("rounding", {x, ignored}, {round(x.detach()), floor(x.detach())}, {x}, rule);
  EXPECT_TRUE(holds(outputs[0], {2}, {1, 3}));
  (outputs[0] * 10).backward();
  EXPECT_TRUE(holds(x.grad(), {2}, {14, 26}));
  EXPECT_TRUE(has_zero_gradient(ignored));
}

TEST(SgdStep, MovesOnlyTheParametersThatHaveGradients) {
  const Tensor used = leaf({1, 2});
  const Tensor unused = leaf({3});
  (used * 4).backward();
  sgd_step({used, unused}, /*learning_rate=*/0.5, /*weight_decay=*/0.25);
  EXPECT_TRUE(holds(used, {2}, {-1.125, -0.25}));
  EXPECT_TRUE(holds(unused, {1}, {3}));
}

TEST(MomentumStep, UpdatesTheStateThatTheCallerKeeps) {
  const Tensor x = leaf({1, 2});
  const std::vector<Tensor> velocity{zeros_like(x)};
  (x * 4).backward();
  for (int step = 0; step < 2; ++step) momentum_step({x}, velocity, 0.25, /*momentum=*/0.5);
  EXPECT_TRUE(holds(velocity[0], {2}, {6, 6}));
  EXPECT_TRUE(holds(x, {2}, {-1.5, -0.5}));
  EXPECT_THROW(momentum_step({x}, {}, 0.25), ValueError);
  EXPECT_THROW(momentum_step({x}, {zeros({3})}, 0.25), ValueError);
}

}  // namespace
}  // namespace naught::testing
