// Record batches on their way in or out, by Arrow's PyCapsule interface.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include <windrow/arrow_abi.h>

#include "python/core/calls.hpp"

// The struct of Arrow's C stream interface.
struct ArrowArrayStream {
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
    int (*get_next)(ArrowArrayStream*, ArrowArray*);
    const char* (*get_last_error)(ArrowArrayStream*);
    void (*release)(ArrowArrayStream*);
    void* private_data;
};

namespace windrow::python {

// One of Arrow's C structs, which is released with this unless it has been moved away.
template <class Struct> struct Owned : Struct {
    Owned() : Struct() {}
    explicit Owned(Struct& from) : Struct(from) { from.release = nullptr; }
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() {
        if (this->release != nullptr) {
            this->release(this);
        }
    }
};

using Batches = std::deque<Owned<ArrowArray>>;
using SharedPlan = std::shared_ptr<const windrow_plan>;

class InputTable {
public:
    // Reads all of the stream that `source.__arrow_c_stream__()` gives.
    explicit InputTable(nb::handle source);
    InputTable(const InputTable&) = delete;
    InputTable& operator=(const InputTable&) = delete;

    const ArrowSchema& schema() const { return schema_; }
    const Batches& batches() const { return batches_; }
    // The name and the format of each column. A plan takes only tables that agree in these.
    nb::tuple signature() const;

private:
    Owned<ArrowSchema> schema_;
    Batches batches_;
};

struct ResultTable {
    SharedPlan plan;
    std::shared_ptr<Batches> batches = std::make_shared<Batches>();

    // Whoever reads the stream takes the batches.
    nb::capsule stream() const;
};

} // namespace windrow::python
