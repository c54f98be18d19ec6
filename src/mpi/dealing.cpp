#include "src/mpi/dealing.hpp"

#include "src/cli/overwrites.hpp"
#include "src/exec/batch_builder.hpp"
#include "src/exec/partitioning.hpp"

namespace windrow::mpi {
namespace {

class Dealer {
public:
    Dealer(Crew& crew, const Dealing& dealing, Lanes& lanes, Attempt& attempt)
        : crew_(crew), world_(crew.world), dealing_(dealing), input_(dealing.feed.input),
          lanes_(lanes), attempt_(attempt), shuffle_(crew, std::bind_front(&Dealer::keep, this)),
          batch_rows_(engine::choose_partition_rows(dealing.options.partition_rows,
                                                    input_.columns().size(), {},
                                                    {runtime::Device::cpu, {}}, crew.memory / 4)) {}

    Hand run() {
        divide();
        cli::Progress silent(false);
        dealing_.feed.begin(dealing_.plan.query, batch_rows_, true, silent);
        if (dealing_.outlet != nullptr) {
            dealing_.outlet->may_reread(input_, batch_rows_);
        }
        std::string sample;
        attempt_([&] {
            next_ = read();
            if (!dealing_.at) {
                sample = of_this_part(
                    [&] { return lanes_.sample(engine::concatenated(count_rows(next_), next_)); });
            }
        });
        if (!dealing_.at) {
            lanes_.choose_common(world_.gather_any(sample));
        }
        deal_all();
        attempt_.settle();
        for (auto& [lane, parcels] : hand_.lanes) {
            std::ranges::stable_sort(parcels, {}, [](const Parcel& own) { return own.label.from; });
        }
        hand_.starts = {0};
        for (const std::int64_t rows : world_.gather(dealt_rows_)) {
            hand_.starts.push_back(hand_.starts.back() + rows);
        }
        return std::move(hand_);
    }

private:
    void divide() {
        const int rank = world_.rank();
        io::Cut own = rank == 0 ? io::Cut{} : input_.end();
        if (rank > 0 && attempt_.care().divides) {
            attempt_([&] { own = input_.cut_near(static_cast<double>(rank) / world_.size()); });
        }
        std::vector<io::Cut> cuts = world_.gather(own);
        cuts.push_back(input_.end());
        std::ranges::sort(cuts);
        std::int64_t lines = 0;
        attempt_([&] { lines = input_.count_lines(cuts[rank], cuts[rank + 1]); });
        const std::vector<std::int64_t> all = world_.gather(lines);
        lines = 0;
        for (int earlier = 0; earlier < rank; ++earlier) {
            lines += cuts[earlier + 1].file == cuts[rank].file ? all[earlier] : 0;
        }
        input_.keep_to(cuts[rank], cuts[rank + 1], lines);
        is_first_ = cuts[rank] == io::Cut{};
    }

    // A message about an expression has its row, which only the first part can count.
    template <class Work> std::invoke_result_t<Work> of_this_part(const Work& work) const try {
        return work();
    } catch (const Failure&) {
        if (is_first_) {
            throw;
        }
        throw io::Indivisible{};
    }

    // Enough to be worth a message to each rank, as far as memory allows.
    std::int64_t rows_to_deal(std::int64_t columns) const {
        const std::int64_t wanted = dealing_.options.partition_rows > 0 ? 0 : 8192 * world_.size();
        const auto held = static_cast<std::int64_t>(runtime::pipeline_depth()) * 16 * (columns + 1);
        return std::max(batch_rows_ / 2, std::min(wanted, crew_.memory / 8 / held));
    }

    // The columns that a stream takes.
    std::vector<Batch> read() {
        cli::Feed& feed = dealing_.feed;
        const auto is_copy = [](const io::InputColumn& of) { return of.role == io::Role::copy; };
        const auto width =
            std::ranges::find_if(input_.columns(), is_copy) - input_.columns().begin();
        std::vector<Batch> batches;
        for (std::int64_t rows = 0; rows < rows_to_deal(width) && !feed.ended();) {
            io::Delivery delivery = feed.next();
            note_losses(delivery);
            if (delivery.batch.rows > 0) {
                hold(feed.rows() - delivery.batch.rows, delivery.batch);
                delivery.batch.columns.resize(width);
                rows += batches.emplace_back(std::move(delivery.batch)).rows;
            }
        }
        return batches;
    }

    void note_losses(const io::Delivery& delivery) {
        if ((delivery.dropped || delivery.flattened) && !std::exchange(dropped_lines_, true)) {
            cli::refuse_replacing_first(dealing_.options);
        }
        hand_.bad.add(delivery.bad);
    }

    void hold(std::int64_t first, const Batch& batch) {
        if (cli::Outlet* const outlet = dealing_.outlet) {
            outlet->keep(first, batch);
            if (outlet->held_bytes() > crew_.memory / 8 && !std::exchange(spilled_, true)) {
                outlet->spill();
            }
        }
    }

    void keep(Parcel parcel) {
        Parcels& lane = hand_.lanes[parcel.label.lane];
        lane.push_back(crew_.depot.keep(std::move(parcel)));
    }

    // The parts before one that has failed are read to their ends, where they may fail too.
    void deal_all() {
        using enum Shuffle::State;
        for (std::vector states{busy}; std::ranges::count(states, busy) > 0;) {
            const bool moot = std::ranges::find(states, failed) - states.begin() <
                              std::min<std::int64_t>(world_.rank(), std::ssize(states));
            if (!moot) {
                attempt_([this] { fill_round(); });
            }
            const bool ended = moot || (next_.empty() && jobs_.empty());
            states = shuffle_.step(attempt_.has_failed() ? failed : ended ? done : busy);
        }
    }

    // A round also ends after so many batches, so that a rank that sends nothing keeps in step.
    void fill_round() {
        constexpr int most_batches = 64;
        for (int i = 0;
             i < most_batches && !shuffle_.is_full() && !(next_.empty() && jobs_.empty()); ++i) {
            while (!next_.empty() && !jobs_.full()) {
                const std::int64_t rows = count_rows(next_);
                jobs_.submit(rows, [this, rows, batches = std::move(next_), first = dealt_rows_] {
                    return of_this_part([&] {
                        return lanes_.deal(engine::concatenated(rows, batches), first, dealing_.at);
                    });
                });
                dealt_rows_ += rows;
                next_ = read();
            }
            Lanes::Dealt dealt = jobs_.take();
            for (Parcel& parcel : dealt.parcels) {
                const int lane = parcel.label.lane;
                shuffle_.post(lane < world_.size() ? lane : world_.rank(), std::move(parcel));
            }
            if (std::optional<Receipt>& receipt = dealt.receipt) {
                receipt->lanes = crew_.depot.keep(std::move(receipt->lanes));
                hand_.receipts.push_back(std::move(*receipt));
            }
        }
    }

    Crew& crew_;
    const World& world_;
    const Dealing& dealing_;
    io::Input& input_;
    Lanes& lanes_;
    Attempt& attempt_;
    Hand hand_;
    Shuffle shuffle_;
    std::int64_t batch_rows_;
    bool is_first_ = false;
    bool dropped_lines_ = false;
    bool spilled_ = false;
    std::vector<Batch> next_; // none at the end
    std::int64_t dealt_rows_ = 0;
    runtime::OrderedJobs<Lanes::Dealt> jobs_{runtime::JobKind::group};
};

} // namespace

Hand deal_table(Crew& crew, const Dealing& dealing, Lanes& lanes, Attempt& attempt) {
    return Dealer(crew, dealing, lanes, attempt).run();
}

} // namespace windrow::mpi
