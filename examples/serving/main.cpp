// Serves the model that export.py writes, from a thread for each request, with no Python.

#include <naught/model.h>

#include <future>
#include <iostream>

namespace {

struct Request {
  const char* label;
  std::vector<float> corners;
  std::vector<float> logits;
};

naught::Tensor filter(const naught::Model& model, const Request& request) {
  const naught::Shape shape{std::ssize(request.logits), 4};
  return model({naught::to_tensor(request.corners, shape), naught::to_tensor(request.logits)})[0];
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: filter_boxes MODEL");
  const naught::Model model = naught::Model::load(argv[1]);
  const std::vector<Request> requests{
      {"one confident box of two", {0, 0, 0.5, 0.5, 0.25, 0.25, 1, 1}, {-2, 3}},
      {"no confident box", {0, 0, 0.5, 0.5}, {-1}},
      {"no box at all", {}, {}},
  };

  std::vector<std::future<naught::Tensor>> answers(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    answers[i] = std::async(std::launch::async, filter, model, requests[i]);
  }
  for (size_t i = 0; i < requests.size(); ++i) {
    const naught::Tensor boxes = answers[i].get();
    std::cout << requests[i].label << ": [" << boxes.shape()[0] << ", " << boxes.shape()[1] << "]";
    for (const float corner : boxes.to_vector<float>()) std::cout << ' ' << corner;
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
