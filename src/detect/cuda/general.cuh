// Any head that is not plain. The search leaves its candidates in the workspace, any cap thins
// them, and they then take one of three routes.
#pragma once

#include <optional>

#include "detect/cuda/stages.cuh"
#include "detect/cuda/tuning.cuh"
#include "sort/cuda/finalists.cuh"
#include "sort/cuda/ranking.cuh"

namespace cull::detect {

class GeneralRun {
 public:
  // Short outputs may change the route of a run, so the quicker routes always have their memory.
  GeneralRun(const CudaDevice& device, Carver& carver, const Problem& problem) : device_(device) {
    const Scoring& scoring = problem.scoring;
    const int64_t boxes = int64_t{scoring.images} * scoring.boxes;
    const int64_t candidates = boxes * scoring.labels();
    const int64_t score_bytes = size_of(scoring.dtype);
    found_.best = carver.take<char>(boxes * score_bytes);
    found_.rows = carver.take<char>((problem.decoding.box_for_each_class ? candidates : boxes) *
                                    problem.decoding.columns() * size_of(problem.decoding.dtype));
    if (!scoring.multi_label) found_.labels = carver.take<int32_t>(boxes);
    if (scoring.multi_label) found_.negated = carver.take<char>(candidates * score_bytes);
    if (problem.cap) capping_.emplace(carver, problem);

    const nms::Segments segments = segments_of(problem);
    const nms::Problem& engine = segments.problem;
    route_ = route_of(problem, segments);
    if (problem.suppresses()) {
      nms_.emplace(device, carver, segments);
      kept_ = nms_->kept;
      if (scoring.multi_label && !problem.cap) {
        found_.entries = carver.take<char>(candidates * 2 * score_bytes);
        found_.counts = carver.take<int32_t>(scoring.images);
      }
    } else {
      kept_.pitch = engine.max_kept;
      kept_.indices = carver.take<int32_t>(int64_t{scoring.images} * kept_.pitch);
      kept_.counts = carver.take<int32_t>(scoring.images);
    }
    if (route_ != Route::kRanked) return;
    const int32_t ranked = engine.max_kept;
    ranking_.emplace(device, carver, scoring.dtype, scoring.images,
                     scoring.boxes * scoring.labels(), ranked,
                     std::max(ranked, std::min(problem.most_detections, engine.max_candidates)));
    if (!problem.cap) found_.negated = ranking_->negated;
  }

  void run(Problem problem, cudaStream_t stream) const {
    const Scoring& scoring = problem.scoring;
    nms::Segments& segments = problem.suppressing = segments_of(problem);
    if (segments.problem.max_kept == 0) return write(device_, problem, {}, {}, stream);
    if (picks_directly(problem)) return pick_directly(problem, stream);
    const Scores scores = point_at_found(problem, segments);
    // A block that could choose every box reads all the scores at once.
    const bool takes_all =
        route_ == Route::kPicked && scoring.multi_label &&
        scoring.boxes <= std::min(2 * segments.problem.max_kept, sort::kMostFinalists);
    if (ranking_ && (scoring.multi_label || capping_)) ranking_->clear(stream);
    if (found_.entries != nullptr) {
      check_cuda(cudaMemsetAsync(found_.counts, 0, scoring.images * sizeof(int32_t), stream),
                 "clearing a workspace");
    }
    search(device_, problem, found_, takes_all, capping_ ? capping_->counts : nullptr, stream);
    if (capping_) {
      apply_cap(problem, found_, *capping_, ranking_ ? ranking_->negated : nullptr, stream);
    }
    if (route_ == Route::kPicked) {
      return pick_and_write(device_, problem, found_, takes_all, scores, kept_, stream);
    }
    if (route_ == Route::kSegments) {
      return suppress_and_write(device_, problem, scores, *nms_, stream);
    }
    ranking_->run(stream);
    write(device_, problem, scores,
          {.indices = ranking_->indices, .counts = ranking_->counts, .pitch = ranking_->pitch},
          stream);
  }

 private:
  enum class Route {
    kPicked,    // no suppression, and one block picks an image's best
    kSegments,  // NMS, which orders the candidates itself
    kRanked,    // no suppression, and the whole GPU orders the candidates
  };

  [[nodiscard]] nms::Segments segments_of(const Problem& problem) const {
    nms::Segments segments = problem.suppressing;
    nms::Problem& engine = segments.problem;
    segments.has_entries = problem.scoring.multi_label || capping_;
    for (int level = 1; problem.within_levels && level < problem.head.count; ++level) {
      segments.zone_starts[segments.later_zones++] = problem.head[level].cells.first;
    }
    if (capping_) {
      engine.boxes_per_image = capping_->length;
      engine.max_candidates = std::min(engine.max_candidates, capping_->length);
      engine.max_kept = std::min(engine.max_kept, capping_->length);
    }
    return segments;
  }

  [[nodiscard]] Route route_of(const Problem& problem, const nms::Segments& segments) const {
    const Scoring& scoring = problem.scoring;
    const nms::Problem& engine = segments.problem;
    if (problem.suppresses()) return Route::kSegments;
    const int64_t members =
        scoring.multi_label ? int64_t{std::min(scoring.boxes, engine.max_kept)} * scoring.classes
                            : 0;
    const bool suits_one_block =
        engine.max_kept <= sort::kMostFinalists && scoring.boxes + members <= kMostScoresInOneBlock;
    return suits_one_block && scoring.dtype == Dtype::kFloat32 && !problem.cap ? Route::kPicked
                                                                               : Route::kRanked;
  }

  // Gives the segments their inputs in the workspace.
  Scores point_at_found(const Problem& problem, nms::Segments& segments) const {
    const Scoring& scoring = problem.scoring;
    const Decoding& decoding = problem.decoding;
    nms::Problem& engine = segments.problem;
    const int64_t boxes = scoring.boxes;
    const int64_t number = size_of(decoding.dtype);
    const int64_t row = decoding.columns() * number;
    const int64_t rows_of_box = decoding.box_for_each_class ? scoring.labels() : 1;
    engine.boxes = boxes::BoxTensor::of_rows(
        {found_.rows, {boxes * rows_of_box * row, rows_of_box * row, number}, decoding.dtype},
        engine.options.box_format);
    segments.label_stride = rows_of_box > 1 ? row : 0;

    const int64_t score = size_of(scoring.dtype);
    engine.scores = {found_.best, {boxes * score, score}, scoring.dtype};
    engine.classes = view_of(found_.labels, boxes, 1);
    if (segments.has_entries) {
      segments.entries = capping_ ? capping_->entries : found_.entries;
      engine.valid_counts = view_of(capping_ ? capping_->counts : found_.counts, 1);
    }
    if (!scoring.multi_label) return {.values = engine.scores};
    const int64_t of_box = scoring.classes * score;
    return {.values = {found_.negated, {boxes * of_box, of_box, score}, scoring.dtype},
            .negated = true};
  }

  const CudaDevice& device_;
  Route route_;
  Found found_;
  std::optional<Capping> capping_;
  std::optional<nms::SegmentedNms> nms_;
  std::optional<sort::Ranking> ranking_;
  nms::Kept kept_;
};

}  // namespace cull::detect
