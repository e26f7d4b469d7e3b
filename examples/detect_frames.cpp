// Turns a made-up YOLO head for each frame of a video into detections, on the GPU if there is one.
// Usage: detect_frames
#include <cstdio>
#include <cullkit/cullkit.hpp>

namespace {

constexpr int kChannels = 4 + 80;
constexpr int kAnchors = 8400;

// Stands for a network that sees one object, which moves to the right.
std::vector<float> run_network(int frame) {
  std::vector<float> head(kChannels * kAnchors);
  const float guess[] = {100.F + (10.F * frame), 300, 40, 60, 0, 0, 0, 0.9F};
  for (int channel = 0; channel < 8; ++channel) head[channel * kAnchors] = guess[channel];
  return head;
}

}  // namespace

int main() try {
  const auto context =
      cullkit::cuda_device_count() > 0 ? cullkit::Context::cuda() : cullkit::Context::cpu();
  std::printf("On %s:\n", context.name().c_str());
  cullkit::Runner runner(context);
  cullkit::DetectInputs inputs;
  inputs.letterboxes = {cullkit::letterbox({640, 640}, {720, 1280})};

  for (int frame = 0; frame < 2; ++frame) {
    const std::vector<float> head = run_network(frame);
    inputs.head = {head, {1, kChannels, kAnchors}};
    for (const cullkit::Detection& found : runner.detect(inputs)[0]) {
      std::printf("frame %d: class %d, score %.2f, from (%g, %g) to (%g, %g)\n", frame,
                  found.class_id, found.score, found.box[0], found.box[1], found.box[2],
                  found.box[3]);
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
