// The folder where StarPU keeps its bus calibration and performance models.
#pragma once

#include <filesystem>
#include <string>

namespace windrow::runtime {

// StarPU aborts when that folder cannot be written, or holds a file that another process is still
// writing or left half written. This picks a folder that works. Lock it around starpu_init and
// starpu_shutdown, which read and write those files.
//
// A folder that the user has named is the user's: nothing in it is deleted.
class ModelFolder {
public:
    // Each host has a folder for each `kind` of set-up, so that two do not keep recalibrating one.
    explicit ModelFolder(const std::string& kind);
    ~ModelFolder();
    ModelFolder(const ModelFolder&) = delete;
    ModelFolder& operator=(const ModelFolder&) = delete;

    const std::filesystem::path& path() const { return path_; }

    // BasicLockable, across this host's processes.
    void lock() const;
    void unlock() const;

    // Deals with the bus calibration and our models where they are not as `approve_calibration`
    // last saw them. Our own folder loses them all, and the user's keeps its edits.
    void review_calibration() const;
    // In the user's folder, copies such files to `kept`, since StarPU may write over them.
    void keep_edits() const;
    void approve_calibration() const;
    // Whether StarPU can start without measuring the bus to so many GPUs.
    bool has_bus_calibration(int gpus) const;

private:
    bool adopt(const std::filesystem::path& path);

    std::filesystem::path path_;
    bool named_ = false;
    int lock_file_ = -1;
};

} // namespace windrow::runtime
